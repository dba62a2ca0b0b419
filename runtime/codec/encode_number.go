package codec

import (
	"encoding/json"
	"math"
	"strconv"
)

// Int writes an integer.
func (e *Encoder) Int(n int64) { e.data = strconv.AppendInt(e.data, n, 10) }

// Uint writes an integer.
func (e *Encoder) Uint(n uint64) { e.data = strconv.AppendUint(e.data, n, 10) }

// Number writes a number's digits. An empty one is 0, as in encoding/json.
func (e *Encoder) Number(n json.Number) {
	if n == "" {
		n = "0"
	}
	e.Assert(startsNumber(n[0]), "type", Number.String())
	e.Raw(bytesOf(string(n)))
}

// Float writes the shortest number that reads back as f.
func (e *Encoder) Float(f float64) {
	switch size := math.Abs(f); {
	case size == 0 || 1e-6 <= size && size < 1e21:
		e.data = strconv.AppendFloat(e.data, f, 'f', -1, 64)
	case size <= math.MaxFloat64:
		e.data = strconv.AppendFloat(e.data, f, 'e', -1, 64)
	default:
		e.Fail(ruleGoValue, "is NaN or infinite, which JSON cannot hold")
	}
}
