package report

import (
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// recordVars prints the object for --vars. byFrame[i] holds the variables of frames[i].
func recordVars(w *text.Writer, at loader.Address, frames []loader.Frame, byFrame [][]loader.Variable, format Format) {
	r := format.record(w)
	recordAddress(&r, "address", at)
	r.List("frames")
	for i := range frames {
		r.Object(text.Element)
		recordFrame(&r, &frames[i], format)
		recordObjects(w, &r, "variables", byFrame[i], func(v *loader.Variable) {
			recordVariable(&r, v)
			r.Bool("shadowed", v.Shadowed)
			recordLocation(&r, "location", &v.Location)
		})
		r.EndObject()
		w.Spill()
	}
	r.EndList()
	r.End()
}

// recordVariable writes the keys of a variable that do not depend on the address, into an open object.
func recordVariable(r *text.Record, v *loader.Variable) {
	r.String("name", v.Name)
	r.String("kind", variableKind(v))
	r.Bool("result", v.Result)
	r.String("type", v.TypeName)
	recordPosition(r, loader.Position{File: v.File, Line: v.Line})
}

// recordLocation writes an object that says where a value is. Its keys depend on l.Kind.
func recordLocation(r *text.Record, key string, l *loader.Location) {
	r.Object(key)
	r.String("kind", string(l.Kind))
	r.Bool("is_value", l.IsValue)
	r.String("text", l.String())
	if l.MaybeUninitialized {
		r.Bool("maybe_uninitialized", true)
	}
	if l.Start != l.End {
		recordAddress(r, "start", l.Start)
		recordAddress(r, "end", l.End)
	}
	switch l.Kind {
	case loader.AtAddress:
		recordAddress(r, "address", l.Address)
	case loader.InRegister, loader.AtRegisterOffset, loader.EntryValue:
		r.Uint("register", l.Register)
		r.String("register_name", l.RegisterName)
	case loader.Constant:
		r.String("value", l.Literal)
		if l.Bytes != nil {
			r.Bytes("bytes", l.Bytes)
		}
	case loader.ImplicitPointer:
		r.String("target", l.TargetName)
	case loader.Unreliable:
		r.String("reason", l.Reason)
	case loader.InPieces:
		recordPieces(r, l.Pieces)
	}
	switch l.Kind {
	case loader.ThreadLocal, loader.AtRegisterOffset, loader.AtFrameOffset, loader.AtCFAOffset,
		loader.EntryValue, loader.ImplicitPointer:
		// A string, because an offset may include any constant, and many JSON readers round beyond 53 bits.
		r.String("offset", strconv.FormatInt(l.Offset, 10))
	}
	if l.Base != nil {
		recordLocation(r, "base", l.Base)
	}
	if l.Expression != nil {
		r.Bytes("expression", l.Expression)
		r.String("operations", l.Operations)
	}
	r.EndObject()
}

func recordPieces(r *text.Record, pieces []loader.Piece) {
	r.List("pieces")
	for i := range pieces {
		r.Object(text.Element)
		r.Uint("bit_size", pieces[i].BitSize)
		r.Uint("bit_offset", pieces[i].BitOffset)
		r.Uint("value_bit_offset", pieces[i].ValueBitOffset)
		recordLocation(r, "location", &pieces[i].Location)
		r.EndObject()
	}
	r.EndList()
}
