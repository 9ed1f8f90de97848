package answer

import (
	"cmp"
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

const unknownName = "??"

// functionName returns the name that the format asks for.
func (format Format) functionName(function, linkageName string) string {
	if format.NoDemangle {
		return cmp.Or(linkageName, function)
	}
	return function
}

func printFunction(w *text.Writer, frame *loader.Frame, format Format) {
	w.Safe([]byte(cmp.Or(format.functionName(frame.Function, frame.LinkageName), unknownName)))
}

func printPosition(w *text.Writer, frame *loader.Frame) {
	w.Safe([]byte(cmp.Or(frame.File, unknownName)))
	w.Byte(':')
	w.Int(int64(frame.Line))
	w.Byte(':')
	w.Int(int64(frame.Column))
}

// printNamesJSON prints the two keys that name a function.
func printNamesJSON(w *text.Writer, function, linkageName string, format Format) {
	w.String(`"function":`)
	w.JSON([]byte(format.functionName(function, linkageName)))
	w.String(`,"linkage_name":`)
	w.JSON([]byte(linkageName))
}

func printFrameKeys(w *text.Writer, frame *loader.Frame, format Format) {
	printNamesJSON(w, frame.Function, frame.LinkageName, format)
	w.String(`,"file":`)
	w.JSON([]byte(frame.File))
	w.String(`,"line":`)
	w.Int(int64(frame.Line))
	w.String(`,"column":`)
	w.Int(int64(frame.Column))
	w.String(`,"inlined":`)
	w.Buf = strconv.AppendBool(w.Buf, frame.Inlined)
}

func printFramesJSON(w *text.Writer, frames []loader.Frame, format Format) {
	w.Byte('[')
	for i := range frames {
		if i > 0 {
			w.Byte(',')
		}
		w.Byte('{')
		printFrameKeys(w, &frames[i], format)
		w.Byte('}')
		w.Spill()
	}
	w.Byte(']')
}

// printAddressJSON prints the record of one address. err says why it has no frames, if it is not just unknown.
func printAddressJSON(w *text.Writer, at loader.Address, frames []loader.Frame, err error, format Format) {
	w.String(`{"address":`)
	w.JSON([]byte(at.String()))
	w.String(`,"frames":`)
	printFramesJSON(w, frames, format)
	if err != nil {
		w.String(`,"error":`)
		w.JSON([]byte(err.Error()))
	}
	w.String("}\n")
}
