package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// These bounds stop a response file that names itself, or never ends.
const (
	maxResponseFiles = 1000
	maxResponseSize  = 64 << 20
)

// expand reads a response file, which is a list of arguments that @FILE stands for. It puts them before
// the remaining arguments.
func (p *parser) expand(path string) error {
	if p.responseFiles = append(p.responseFiles, path); len(p.responseFiles) > maxResponseFiles {
		return fmt.Errorf("@%s: more than %d response files; does one name itself?", path, maxResponseFiles)
	}
	words, err := readWords(path)
	if err != nil {
		return fmt.Errorf("@%s: %w", path, work.WithoutPath(err))
	}
	p.rest = append(words, p.rest...)
	return nil
}

// expandAll replaces each @FILE among args by its words.
func expandAll(args []string) (expanded []string, err error) {
	p := parser{options: &options{}, rest: args}
	for len(p.rest) > 0 && err == nil {
		if arg := p.next(); len(arg) > 1 && arg[0] == '@' {
			err = p.expand(arg[1:])
		} else {
			expanded = append(expanded, arg)
		}
	}
	return expanded, err
}

func readWords(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxResponseSize+1))
	switch content := strings.TrimPrefix(string(data), "\ufeff"); {
	case err != nil:
		return nil, err
	case strings.Contains(content, "\x00"):
		return nil, errors.New("it holds NUL bytes; save it as UTF-8")
	case len(data) > maxResponseSize:
		return nil, fmt.Errorf("it is larger than %d bytes", maxResponseSize)
	default:
		return splitWords(content)
	}
}

// splitWords splits as GCC and LLVM do: at white space, with either quote, and with a
// backslash that keeps the next character.
func splitWords(s string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
			word.WriteByte(s[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c <= unicode.MaxASCII && unicode.IsSpace(rune(c)):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c quote is not closed", quote)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}
