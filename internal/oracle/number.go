package oracle

import (
	"encoding/json"
	"strconv"
	"strings"
)

// maxExponent is far past any Go number. jsonschema expands every number into
// a fraction, which for 1e999999999 it cannot do.
const maxExponent = 5000

// tameNumber pulls an absurd exponent in. The number stays as whole, and on the
// same side of every bound that a Go number could hold.
func tameNumber(n json.Number) json.Number {
	i := strings.IndexAny(string(n), "eE")
	if i < 0 {
		return n
	}
	exponent, _ := strconv.ParseInt(string(n[i+1:]), 10, 64) // saturates
	limit := int64(maxExponent + i)
	if exponent >= -limit && exponent <= limit {
		return n
	}
	return n[:i+1] + json.Number(strconv.FormatInt(max(-limit, min(limit, exponent)), 10))
}
