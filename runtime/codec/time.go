package codec

import (
	"bytes"
	"time"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

// A time.Time holds no leap second and nothing finer than a nanosecond. For such a
// date-time the text becomes the name of the zone, and is written back while the time is unchanged.
const (
	secondsAt  = len("2006-01-02T15:04:")
	fractionAt = len("2006-01-02T15:04:05.")
)

// Time reads a string of the format date-time.
func (d *Decoder) Time() time.Time { return d.timeOf(d.peekText()) }

// LenientTime is Time for the texts of [format.LenientDateTime].
func (d *Decoder) LenientTime() time.Time {
	text := d.peekText()
	if format.DateTime(view(text)) {
		return d.timeOf(text)
	}
	t, ok := format.ParseLenientDateTime(view(text))
	d.Assert(ok, "format", format.Lenient+"date-time")
	return t
}

func (d *Decoder) timeOf(text []byte) time.Time {
	t, ok := format.ParseDateTime(view(text))
	if !ok {
		d.Fail("format", "date-time")
		return t
	}
	if text[secondsAt] == '6' || len(text) > fractionAt+10 && isDigit(text[fractionAt+9]) && !bytes.ContainsAny(text[fractionAt:fractionAt+9], "+-") {
		_, offset := t.Zone()
		return t.In(time.FixedZone(string(text), offset))
	}
	return t
}

// Time writes a string of the format date-time.
func (e *Encoder) Time(t time.Time) {
	if e.comparing {
		t = t.UTC()
	}
	if name := t.Location().String(); len(name) >= fractionAt {
		if written, ok := format.ParseDateTime(name); ok && written.Equal(t) {
			e.Text(name)
			return
		}
	}
	out, ok := format.AppendDateTime(append(e.data, '"'), t)
	e.data = append(out, '"')
	e.Assert(ok, "format", "date-time")
}
