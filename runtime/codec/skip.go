package codec

import (
	"slices"
	"strings"
)

// skip passes the value at the cursor and checks that it is well formed.
func (d *Decoder) skip() {
	switch c := d.byteAt(d.pos); {
	case c == '"':
		d.peekText()
	case c == '{':
		d.skipObject()
	case c == '[':
		for n := 0; d.item(n) && !d.Stopped(); n++ {
			d.skip()
		}
	case startsNumber(c):
		d.readNumber()
	case c == 't' || c == 'f':
		d.Bool()
	case !d.Null():
		d.malformed(d.pos, "a value")
	}
}

// fewKeys is how many keys are quicker to compare one by one than to hash.
const fewKeys = 24

func (d *Decoder) skipObject() {
	d.enter()
	from := len(d.names)
	var many map[string]bool
	for n := 0; d.separator(n == 0, &curly) && !d.Stopped() && d.atKey(); n++ {
		start := d.pos
		name := view(d.peekText())
		if len(name) != d.pos-start-2 { // it had escapes, and so is in scratch
			name = strings.Clone(name)
		}
		if d.colon() && (slices.Contains(d.names[from:], name) || many[name]) {
			d.Fail(ruleDuplicate, "")
		}
		if n < fewKeys {
			d.names = append(d.names, name)
		} else {
			remember(&many, name, true)
		}
		d.skip()
	}
	d.dropNames(from)
}
