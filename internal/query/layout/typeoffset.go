package layout

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
)

// cutOffset splits TYPE+OFFSET. A plus is part of a name if it lies inside brackets, as in "Box<dyn A + B>", or if
// a path goes on after it, as in Go's "lib/c++.T.x".
func cutOffset(question string) (typeName, offset string, ok bool) {
	plus := strings.LastIndexByte(question, '+')
	offset = strings.TrimSpace(question[plus+1:])
	goesOn := strings.ContainsAny(offset, separators) && !strings.ContainsAny(offset[:1], "0123456789")
	if plus < 0 || goesOn || strings.ContainsAny(offset, ">)]") {
		return question, "", false
	}
	return strings.TrimSpace(question[:plus]), offset, true
}

// parseOffset reads a decimal number, or a hexadecimal one after 0x. A leading zero does not make it octal.
func parseOffset(text string) (int64, error) {
	base := 10
	if strings.HasPrefix(strings.ToLower(text), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(text, base, 64)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not an offset: want a number of at most 63 bits, with 0x if it is hexadecimal", text)
	}
	return n, nil
}

// Misses is the error for an offset at which some definitions of a type have no member. It has a *Miss or a
// *Hole for each different reason.
type Misses []error

func (m Misses) Error() string { return errors.Join(m...).Error() }

// membersAtOffset calls AtOffset for each definition that typeName leads to, and returns the distinct members.
// If some definitions have none there, the members of the others come with Misses.
func (r *Reader) membersAtOffset(m *work.Meter, typeName, offsetText string) (members []Member, _ error) {
	offset, err := parseOffset(offsetText)
	if err != nil {
		return nil, err
	}
	var errs work.Errors
	layouts, err := r.named(m, typeName, types.SameAt(offset))
	errs.Add(err)
	var misses Misses
	seen := map[string]bool{} // the text of each member and each miss so far
	for i := 0; i < len(layouts) && !errs.Stopped(); i++ {
		found, err := r.AtOffset(m, layouts[i].Entry, offset)
		switch err.(type) {
		case *Miss, *Hole:
			if id := fmt.Sprintf("%#v", err); !seen[id] {
				seen[id], misses = true, append(misses, err)
			}
		default:
			errs.Add(err)
		}
		for _, member := range found {
			if id := fmt.Sprintln(member.Path, types.NormalSpelling(member.TypeName), member.BitOffset, member.BitSize); !seen[id] {
				seen[id], members = true, append(members, member)
			}
		}
	}
	if errs.Stopped() {
		return nil, errs.Err()
	}
	if misses != nil {
		errs.Add(misses)
	}
	return members, errs.Err()
}
