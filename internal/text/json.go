package text

// A Record writes one JSON object on a line. Each method takes the key of a field, which must
// need no escaping, or Element inside a list. The Writer may spill between any two calls.
type Record struct {
	w     *Writer
	comma bool
}

// Element is the key of a value in a list.
const Element = ""

// Record starts a line of JSON.
func (w *Writer) Record() Record {
	w.Byte('{')
	return Record{w: w}
}

// End ends the line.
func (r *Record) End() { r.w.String("}\n") }

func (r *Record) key(key string) {
	b := r.w.Buf
	if r.comma {
		b = append(b, ',')
	}
	if key != Element {
		b = append(append(append(b, '"'), key...), '"', ':')
	}
	r.w.Buf, r.comma = b, true
}

func (r *Record) open(key string, bracket byte) {
	r.key(key)
	r.w.Byte(bracket)
	r.comma = false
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

// Text writes text, which may come from the input.
func (r *Record) Text(key string, s []byte) {
	r.key(key)
	r.w.JSON(s)
}

// String is Text for a string.
func (r *Record) String(key, s string) { r.Text(key, []byte(s)) }

// Int writes a number.
func (r *Record) Int(key string, n int64) {
	r.key(key)
	r.w.Int(n)
}

// Uint writes a number.
func (r *Record) Uint(key string, n uint64) {
	r.key(key)
	r.w.Uint(n)
}

// Hex writes a string of "0x" and at least width digits.
func (r *Record) Hex(key string, n uint64, width int) {
	r.key(key)
	r.w.Buf = append(AppendHex(append(r.w.Buf, '"'), n, width), '"')
}

// Bool writes true or false.
func (r *Record) Bool(key string, b bool) {
	r.key(key)
	if b {
		r.w.String("true")
	} else {
		r.w.String("false")
	}
}

// Null writes null.
func (r *Record) Null(key string) {
	r.key(key)
	r.w.String("null")
}
