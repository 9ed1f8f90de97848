package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/testenv"
)

// Each shell completes its first argument as if it had been typed, and prints the candidates.
var completers = map[string][]string{
	"bash": {"-c", `. <(dwarfdump --completion bash); line=${0//=/ = }; read -ra COMP_WORDS <<<"$line"
		[[ $0 == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _dwarfdump; echo "${COMPREPLY[@]}"`},
	"fish": {"--no-config", "-c", `dwarfdump --completion fish | source; complete -C $argv[1]`},
	// Zsh completes only on a terminal. Its candidates go through compadd, which is wrapped to print them.
	"zsh": {"-fc", `zmodload zsh/zpty; zpty z zsh -fi
		zpty -w z 'autoload compinit; compinit -D -u; . <(dwarfdump --completion zsh)'
		zpty -w z 'compadd() { local -a m; builtin compadd -O m "$@"; print -l $m >>$FOUND; builtin compadd "$@" }'
		zpty -w z "$0"$'\t\C-uexit'; while zpty -r z line; do :; done; cat $FOUND`},
}

func TestCompletion(t *testing.T) {
	for shell, args := range completers {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			path := testenv.Tool(t, shell)
			for typed, want := range map[string]string{"--symb": "--symbolize", "--color=ne": "never", "--completion fi": "fish"} {
				home := t.TempDir()
				found := filepath.Join(home, "found")
				if err := os.WriteFile(found, nil, 0o666); err != nil {
					t.Fatal(err)
				}
				command := append([]string{"HOME=" + home, "FOUND=" + found, path}, args...)
				got := converse(t, "", append(command, "dwarfdump "+typed)...)
				if !strings.Contains(got.stdout, want) || got.stderr != "" {
					t.Errorf("%q: got %+v, want %s", typed, got, want)
				}
			}
		})
	}
}
