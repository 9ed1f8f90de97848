// Package naming says what an entry is called, and whether a name that a person asks for means that entry.
//
//   - An entry's own name is its DW_AT_name, such as "area". Its qualified name has the scopes too:
//     "geo::Circle::area" (qualified.go). A function's name in a stack is its demangled linkage name
//     if there is one (function.go, clone.go, demangle.go).
//   - A recorded name is one in the file. A typed name is one that a person typed in. A Query holds a
//     typed name taken apart (query.go, parse.go), and a Matcher grades entries against it (match.go).
//   - Names of Go and Zig have rules of their own (dotted.go). Those of D, Ada and Pascal are rewritten as C++ would
//     spell them (paths.go).
//   - The normal form is the one text that all spellings of a name share, so that "W<long int>" and
//     "W< long >" compare equal (normal.go).
//   - An index key is a short text that a recorded name shares with every typed name that finds it,
//     such as "vector" for "vector<int>" (indexkey.go).
//
// docs/names.md gives the rules as users see them.
package naming
