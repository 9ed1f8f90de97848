package text

import (
	"encoding/hex"
	"strconv"
)

// A Record writes one JSON object on one line:
//
//	r := w.Record()
//	r.String("name", "main")
//	r.List("lines")
//	r.Uint(Element, 7)
//	r.EndList()
//	r.End() // {"name":"main","lines":[7]}
//
// A key must need no escaping. A value in a list has no key, so pass Element for it. A
// Record appends straight to its Writer, so Writer.Spill may be called between any two methods.
type Record struct {
	w     *Writer
	comma bool // a comma must come before the next value
}

// Element stands in for the key of a value that has none, such as one in a list.
const Element = ""

// Record starts a line of JSON.
func (w *Writer) Record() Record {
	w.Byte('{')
	return Record{w: w}
}

// ResumeRecord returns a Record for an object that the caller has begun by hand, up to a key and its colon, as in
// `{"value":`. Pass Element as the key of that first value; any further fields take their own keys.
func (w *Writer) ResumeRecord() Record { return Record{w: w} }

// End closes the object that Writer.Record opened, and ends the line.
func (r *Record) End() { r.w.String("}\n") }

// key returns the Writer's buffer with the comma and the key appended. The caller appends the value
// and stores the buffer back. Keep this small enough to be inlined.
func (r *Record) key(key string) []byte {
	b := r.w.Buf
	if r.comma {
		b = append(b, ',')
	}
	r.comma = true
	if key == Element {
		return b
	}
	return append(append(append(b, '"'), key...), '"', ':')
}

func (r *Record) open(key string, bracket byte) {
	r.w.Buf, r.comma = append(r.key(key), bracket), false
}

func (r *Record) close(bracket byte) {
	r.w.Byte(bracket)
	r.comma = true
}

// Object starts an object, which EndObject ends.
func (r *Record) Object(key string) { r.open(key, '{') }

// EndObject ends an object.
func (r *Record) EndObject() { r.close('}') }

// List starts a list, which EndList ends.
func (r *Record) List(key string) { r.open(key, '[') }

// EndList ends a list.
func (r *Record) EndList() { r.close(']') }

// Text writes s as an escaped string, so s may come from the input.
func (r *Record) Text(key string, s []byte) { r.w.Buf = AppendJSON(r.key(key), s) }

// String writes s as an escaped string, so s may come from the input.
func (r *Record) String(key, s string) { r.Text(key, []byte(s)) }

// Word writes s as a string without escaping it, so s must not come from the input.
func (r *Record) Word(key, s string) { r.w.Buf = append(append(append(r.key(key), '"'), s...), '"') }

// StringOrNull is String, but writes null in place of an empty string.
func (r *Record) StringOrNull(key, s string) {
	if s == "" {
		r.Null(key)
	} else {
		r.String(key, s)
	}
}

// Bytes writes b as one string, with two hexadecimal digits for each byte.
func (r *Record) Bytes(key string, b []byte) {
	r.w.Buf = append(hex.AppendEncode(append(r.key(key), '"'), b), '"')
}

// Int writes a number.
func (r *Record) Int(key string, n int64) { r.w.Buf = AppendInt(r.key(key), n) }

// Uint writes a number.
func (r *Record) Uint(key string, n uint64) { r.w.Buf = AppendUint(r.key(key), n) }

// Hex writes n as a string: "0x" and hexadecimal digits, padded with zeros to width.
func (r *Record) Hex(key string, n uint64, width int) {
	r.w.Buf = append(r.key(key), '"')
	if width == 8 { // an offset, of which a dump has millions
		r.w.Offset(n)
	} else {
		r.w.Hex(n, width)
	}
	r.w.Byte('"')
}

// Bool writes true or false.
func (r *Record) Bool(key string, b bool) { r.w.Buf = strconv.AppendBool(r.key(key), b) }

// Null writes null.
func (r *Record) Null(key string) { r.w.Buf = append(r.key(key), "null"...) }
