package locations

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A scopeVariable is a variable that was found in a scope, before its name and type are read.
type scopeVariable struct {
	entry    program.Entry
	identity program.Key   // see identityOf
	pack     program.Entry // the C++ parameter pack that holds the variable, if any
	// inCodelessBlock says that the variable belongs to a nested block that has no code left. It is
	// listed with the enclosing scope, but nothing tells at which addresses it is in scope.
	inCodelessBlock bool
}

// A localFinder finds the variables of one copy of a function: a subprogram or an inlined subroutine. A
// compiler may leave a variable that it removed out of the copy, so the finder adds the variables that
// only the abstract scopes have: the function and blocks that DW_AT_abstract_origin leads to.
type localFinder struct {
	*query
	scopes []program.Entry // the copy, and then blocks within it, outermost first
	// accountedFor holds the identity of each variable and block that the copy has a concrete entry
	// for, and of each abstract variable that has been listed already.
	accountedFor map[program.Key]bool
	// otherUnitOrigins holds the identities of those variables of the copy whose origin lies in another
	// unit than the function's origin. After link-time optimisation, an inline function that two units
	// describe can have its origin in one of them and the origins of its variables in the other. Only
	// their names and lines then show which variables are the same.
	otherUnitOrigins map[nameAndLine]program.Key
}

// A nameAndLine tells apart the variables of one function, by their name and line of declaration.
type nameAndLine struct {
	name string
	line int
}

func (q *query) nameAndLineOf(e program.Entry) (nameAndLine, error) {
	name, err := e.Name()
	if err != nil {
		return nameAndLine{}, err
	}
	line, err := e.DeclLine()
	return nameAndLine{string(name), line}, work.WorstError(err, q.spend(len(name)))
}

func isVariable(tag dwarf.Tag) bool {
	return tag == dwarf.TagVariable || tag == dwarf.TagFormalParameter || tag == dwarf.TagConstant
}

// isGroup reports whether entries with the tag group variables without being a scope: a C++ parameter
// pack, or a Fortran COMMON block.
func isGroup(tag dwarf.Tag) bool {
	return tag == die.TagGNUFormalParameterPack || tag == dwarf.TagCommonDwarfBlock || tag == dwarf.TagCommonInclusion
}

func hasCode(e program.Entry) bool { return e.Has(dwarf.AttrLowpc) || e.Has(dwarf.AttrRanges) }

// identityOf returns the key of the last entry in e's chain of abstract origins, or of e itself if it
// has no origin. All copies of one variable or block have the same identity.
func identityOf(e program.Entry) (identity program.Key, err error) {
	for e, err = range e.AbstractOrigins() {
	}
	return e.Key(), err
}

// walk calls visit for each child of scope that is a variable, a block or a group. If visit returns
// true for a block or a group, walk does the same for its children.
func (q *query) walk(scope program.Entry, visit func(e, parent program.Entry) (enter bool, err error)) error {
	if !scope.Abbrev.Children {
		return nil
	}
	w, err := scope.Unit.WalkFrom(scope.End)
	if err != nil {
		return err
	}
	for open := []program.Entry{scope}; len(open) > 0 && w.Next(); {
		if w.Abbrev == nil {
			open = open[:len(open)-1]
			continue
		}
		e, enter := program.Entry{Entry: w.Entry, Unit: scope.Unit}, false
		if tag := e.Tag(); isVariable(tag) || naming.IsBlock(tag) || isGroup(tag) {
			if enter, err = visit(e, open[len(open)-1]); err != nil {
				return err
			}
		}
		if enter && e.Abbrev.Children && !isVariable(e.Tag()) {
			open = append(open, e)
		} else {
			w.SkipChildren()
		}
		if err := q.spend(work.EntryCost + int(w.Pos()-e.End)); err != nil {
			return err
		}
	}
	return w.Err()
}

// findConcrete fills in c.accountedFor and c.otherUnitOrigins.
func (c *localFinder) findConcrete() error {
	function, err := identityOf(c.scopes[0])
	if err != nil {
		return err
	}
	c.accountedFor, c.otherUnitOrigins = map[program.Key]bool{}, map[nameAndLine]program.Key{}
	return c.walk(c.scopes[0], func(e, _ program.Entry) (bool, error) {
		identity, err := identityOf(e)
		c.accountedFor[identity] = true
		if err == nil && identity.Unit != function.Unit && isVariable(e.Tag()) && e.Has(dwarf.AttrAbstractOrigin) {
			var s nameAndLine
			s, err = c.nameAndLineOf(e)
			c.otherUnitOrigins[s] = identity
		}
		return true, err
	})
}

// abstractIdentity returns the identity of a variable of an abstract scope. If the copy knows that
// variable by an origin in another unit, it returns that origin's identity.
func (c *localFinder) abstractIdentity(e program.Entry) (program.Key, error) {
	if len(c.otherUnitOrigins) > 0 {
		s, err := c.nameAndLineOf(e)
		if identity, ok := c.otherUnitOrigins[s]; ok || err != nil {
			return identity, err
		}
	}
	return identityOf(e)
}

// abstractScopes returns the abstract scopes that scope is a copy of, nearest first. variables
// is what scope itself holds.
func (c *localFinder) abstractScopes(scope program.Entry, variables []scopeVariable) ([]program.Entry, error) {
	if scope.Has(dwarf.AttrAbstractOrigin) || !naming.IsBlock(scope.Tag()) {
		var chain []program.Entry // after link-time optimisation an origin can have an origin
		for origin, err := range scope.AbstractOrigins() {
			if err != nil {
				return nil, err
			}
			chain = append(chain, origin)
		}
		return chain[1:], nil
	}
	// Clang and older GCC give a block no origin. Use the parent of the origin of one of its variables.
	i := slices.IndexFunc(variables, func(d scopeVariable) bool { return !d.inCodelessBlock && d.entry.Has(dwarf.AttrAbstractOrigin) })
	if i < 0 {
		return nil, nil
	}
	origin, err := variables[i].entry.Ref(dwarf.AttrAbstractOrigin)
	if err != nil {
		return nil, err
	}
	parent, err := origin.Parent()
	if !naming.IsBlock(parent.Tag()) {
		return nil, err
	}
	return []program.Entry{parent}, nil
}

// variablesIn lists the variables of scope, including those in its groups and in its blocks that have
// no code. It leaves out such a block if skip returns true for it.
func (c *localFinder) variablesIn(scope program.Entry, skip func(program.Entry) (bool, error)) ([]scopeVariable, error) {
	var found []scopeVariable
	err := c.walk(scope, func(e, parent program.Entry) (bool, error) {
		switch {
		case isVariable(e.Tag()):
			identity, err := identityOf(e)
			if err != nil {
				return false, err
			}
			codeless := parent.Offset != scope.Offset && naming.IsBlock(parent.Tag())
			d := scopeVariable{entry: e, identity: identity, inCodelessBlock: codeless}
			if parent.Tag() == die.TagGNUFormalParameterPack {
				d.pack = parent
			}
			found = append(found, d)
			return false, c.spend(locationCost)
		case naming.IsBlock(e.Tag()):
			if hasCode(e) {
				return false, nil
			}
			skipped, err := skip(e)
			return !skipped, err
		case e.Tag() == dwarf.TagCommonInclusion:
			block, err := e.Ref(dwarf.AttrCommonRef)
			if err != nil || block.Tag() != dwarf.TagCommonDwarfBlock {
				return false, err
			}
			return false, c.walk(block, func(member, _ program.Entry) (bool, error) {
				if isVariable(member.Tag()) {
					found = append(found, scopeVariable{entry: member, identity: member.Key()})
				}
				return false, c.spend(locationCost)
			})
		}
		return true, nil
	})
	return found, err
}

// hasConcrete reports whether the copy has a concrete entry for an abstract block, or for a variable
// directly in that block.
func (c *localFinder) hasConcrete(block program.Entry) (found bool, err error) {
	if identity, err := identityOf(block); err != nil || c.accountedFor[identity] {
		return true, err
	}
	err = c.walk(block, func(e, _ program.Entry) (bool, error) {
		identity, err := c.abstractIdentity(e)
		found = found || isVariable(e.Tag()) && c.accountedFor[identity]
		return false, err
	})
	return found, err
}

// variablesOf lists the variables of c.scopes[i]: its own, and those that only its abstract scopes
// have. Parameters come first, and within each sortClass the order is that of the source.
func (c *localFinder) variablesOf(i int) ([]scopeVariable, error) {
	scope := c.scopes[i]
	found, err := c.variablesIn(scope, func(block program.Entry) (bool, error) {
		return i+1 < len(c.scopes) && block.Key() == c.scopes[i+1].Key(), nil
	})
	if err != nil {
		return nil, err
	}
	abstract, err := c.abstractScopes(scope, found)
	if err != nil {
		return nil, err
	}
	if len(abstract) > 0 && c.accountedFor == nil {
		if err := c.findConcrete(); err != nil {
			return nil, err
		}
	}
	ranks := map[program.Key]int{}
	for distance, origin := range abstract {
		inherited, err := c.variablesIn(origin, c.hasConcrete)
		if err != nil {
			return nil, err
		}
		for rank, d := range inherited {
			if d.identity, err = c.abstractIdentity(d.entry); err != nil {
				return nil, err
			}
			ranks[d.identity] = rank - len(inherited) // negative, to come before the variables that have no origin
			// A compiler makes several variants of a C++ constructor. They share a last origin, which has the
			// artificial parameters of them all, so such a parameter may belong to another variant.
			otherVariant := distance > 0 && d.entry.Tag() == dwarf.TagFormalParameter && d.entry.Flag(dwarf.AttrArtificial)
			if !c.accountedFor[d.identity] && !otherVariant {
				c.accountedFor[d.identity], found = true, append(found, d)
			}
		}
	}
	// GCC writes the parameters of an inlined call backwards, so take the order from the abstract scope.
	// But that of Go lacks the blank parameters, and its subprograms are in order already.
	if scope.Tag() == dwarf.TagSubprogram && c.types.GoCompiler(scope).IsGo {
		clear(ranks)
	}
	slices.SortStableFunc(found, func(a, b scopeVariable) int {
		return cmp.Or(a.sortClass()-b.sortClass(), ranks[a.identity]-ranks[b.identity])
	})
	// Go writes some results twice, as in a function that has a defer statement.
	return slices.CompactFunc(found, func(a, b scopeVariable) bool {
		return c.types.IsResult(a.entry) && c.types.IsResult(b.entry) && c.types.Name(a.entry) == c.types.Name(b.entry)
	}), c.types.Err()
}

// sortClass is 0 for a parameter, 1 for a local, and 2 for a variable of a block without code.
func (d *scopeVariable) sortClass() int {
	switch {
	case d.inCodelessBlock:
		return 2
	case d.entry.Tag() != dwarf.TagFormalParameter:
		return 1
	}
	return 0
}
