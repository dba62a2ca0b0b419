package avro

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/event"
)

// A float or a double rounds a fraction, but never turns a whole number into another.

const rulePrecision = "precision"

func isFloating(n *node) bool { return n.kind == "float" || n.kind == "double" }

// checkWhole refuses a JSON number if n is a float or a double that would change it, and it is whole.
func (n *node) checkWhole(number string) error {
	if !isFloating(n) || !changesWhole(number, n.bits()) {
		return nil
	}
	return &event.ValidationError{Rule: rulePrecision, Message: "has more digits than an Avro " + n.kind + " holds; to keep them, make its type a long or a decimal"}
}

func (n *node) bits() int {
	if n.kind == "float" {
		return 32
	}
	return 64
}

// changesWhole reports whether a JSON number is too large for a float of a size, or is whole and no spelling of the nearest one.
func changesWhole(number string, bits int) bool {
	const alwaysExact = 1 << 24
	f, err := strconv.ParseFloat(number, bits)
	if err != nil {
		return math.IsInf(f, 0)
	}
	if math.Abs(f) < alwaysExact || codec.KindOf([]byte(number)) != codec.Integer {
		return false
	}
	digits := significantDigits(number)
	spells := func(format byte, precision int) bool {
		return digits == significantDigits(strconv.FormatFloat(f, format, precision, bits))
	}
	// Java, and writers that hold a float in a double, give more digits than are needed before the exponent.
	rounded := strings.ContainsAny(number, "eE") && spells('e', len(digits)-1)
	return !spells('e', -1) && !spells('f', 0) && !rounded
}

func significantDigits(number string) string {
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		number = number[:i]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}

// floatBits returns the size of the smallest floating type within n, or 0 if there is none.
func (n *node) floatBits() int {
	switch {
	case n.contains(func(part *node) bool { return part.kind == "float" }, map[*node]bool{}):
		return 32
	case n.contains(isFloating, map[*node]bool{}):
		return 64
	}
	return 0
}

// mayChangeWhole is a quick look for any number in JSON that a float of a size would change. It spares most payloads a second parse.
func mayChangeWhole(data []byte, bits int) bool {
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			i = endOfString(data, i)
		case c >= '0' && c <= '9':
			start := i
			for i < len(data) && strings.IndexByte("0123456789.eE+-", data[i]) >= 0 {
				i++
			}
			if mayLoseDigits(data[start:i]) && changesWhole(string(data[start:i]), bits) {
				return true
			}
		}
	}
	return false
}

// mayLoseDigits is false for a number that is below 10,000,000 by its look.
func mayLoseDigits(number []byte) bool {
	whole, _, _ := bytes.Cut(number, []byte("."))
	return len(whole) > 7 || bytes.ContainsAny(number, "eE")
}

// endOfString returns the index of the quote that ends the JSON string at start, or one past the data.
func endOfString(data []byte, start int) int {
	i := start + 1
	for i < len(data) && data[i] != '"' {
		if data[i] == '\\' {
			i++
		}
		i++
	}
	return i
}

// resolveWhole returns the promotion of an int or a long to a float or a double.
func resolveWhole(reader *node) conversion {
	return func(v any) (any, error) { return v, reader.checkWhole(fmt.Sprint(v)) }
}
