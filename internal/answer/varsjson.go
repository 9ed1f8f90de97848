package answer

import (
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

func printVarsJSON(w *text.Writer, at loader.Address, frames []loader.Frame, byFrame [][]loader.Variable, format Format) {
	w.String(`{"address":`)
	w.JSON([]byte(at.String()))
	w.String(`,"frames":[`)
	for i, frame := range frames {
		if i > 0 {
			w.Byte(',')
		}
		w.Byte('{')
		printFrameKeys(w, &frame, format)
		w.String(`,"variables":[`)
		for j := range byFrame[i] {
			if j > 0 {
				w.Byte(',')
			}
			printVariableJSON(w, &byFrame[i][j])
		}
		w.String("]}")
		w.Spill()
	}
	w.String("]}\n")
}

func varsField(w *text.Writer, key, value string) {
	w.String(`,"` + key + `":`)
	w.JSON([]byte(value))
}

func printVariableJSON(w *text.Writer, v *loader.Variable) {
	w.String(`{"name":`)
	w.JSON([]byte(v.Name))
	varsField(w, "kind", variableKind(v))
	varsField(w, "type", v.TypeName)
	varsField(w, "file", v.File)
	w.Printf(`,"line":%d,"shadowed":%t,"location":`, v.Line, v.Shadowed)
	printLocationJSON(w, &v.Location)
	w.Byte('}')
	w.Spill()
}

func printLocationJSON(w *text.Writer, l *loader.Location) {
	w.Printf(`{"kind":"%s","is_value":%t`, l.Kind, l.IsValue)
	varsField(w, "text", l.String())
	if l.Start != l.End {
		varsField(w, "start", l.Start.String())
		varsField(w, "end", l.End.String())
	}
	switch l.Kind {
	case loader.AtAddress:
		varsField(w, "address", l.Address.String())
	case loader.InRegister, loader.AtRegisterOffset, loader.EntryValue:
		w.Printf(`,"register":%d`, l.Register)
		varsField(w, "register_name", l.RegisterName)
	case loader.Constant:
		varsField(w, "value", l.Literal)
		if l.Bytes != nil {
			w.Printf(`,"bytes":"%x"`, l.Bytes)
		}
	case loader.ImplicitPointer:
		varsField(w, "target", l.TargetName)
	case loader.InPieces:
		w.String(`,"pieces":[`)
		for i := range l.Pieces {
			if i > 0 {
				w.Byte(',')
			}
			w.Printf(`{"bit_size":%d,"bit_offset":%d,"location":`, l.Pieces[i].BitSize, l.Pieces[i].BitOffset)
			printLocationJSON(w, &l.Pieces[i].Location)
			w.Byte('}')
		}
		w.Byte(']')
	}
	switch l.Kind {
	case loader.ThreadLocal, loader.AtRegisterOffset, loader.AtFrameOffset, loader.AtCFAOffset, loader.EntryValue, loader.ImplicitPointer:
		w.Printf(`,"offset":"%d"`, l.Offset) // a constant may be folded into it, so it may pass 53 bits
	}
	if l.Base != nil {
		w.String(`,"base":`)
		printLocationJSON(w, l.Base)
	}
	if l.Expression != nil {
		w.Printf(`,"expression":"%x"`, l.Expression)
		varsField(w, "operations", l.Operations)
	}
	w.Byte('}')
}
