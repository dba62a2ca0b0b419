package oracle

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// IntegerRange returns the bounds of the whole numbers that s is limited to by
// a sized format such as int32, or else by the type integer, which is 64 bits
// wide, and unsigned if its own limits call for that. Both are nil where s sets no such limit.
func IntegerRange(s *spec.Schema) (lo, hi *big.Rat) {
	name := s.Format
	if !sized(name) {
		if !s.Types.Has(spec.TypeInteger) || s.Types.Has(spec.TypeNumber) {
			return nil, nil
		}
		least, most := s.Minimum.Rat(), s.Maximum.Rat()
		if name = "int64"; least != nil && least.Sign() >= 0 && most != nil && most.Cmp(new(big.Rat).SetUint64(1<<63)) > 0 {
			name = "uint64"
		}
	}
	name, unsigned := strings.CutPrefix(name, "u")
	bits, _ := strconv.Atoi(strings.TrimPrefix(name, "int"))
	low, end := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(bits))
	if !unsigned {
		low.Neg(end.Rsh(end, 1))
	}
	return new(big.Rat).SetInt(low), new(big.Rat).SetInt(end.Sub(end, big.NewInt(1)))
}

func sized(format string) bool {
	switch strings.TrimPrefix(format, "u") {
	case "int8", "int16", "int32", "int64":
		return true
	}
	return false
}

// Tags returns the values of the discriminating property that name a branch:
// those that the mapping gives it, else its constants, else its name.
func Tags(d *spec.Discriminator, branch *spec.Schema) []string {
	var tags []string
	for _, m := range d.Mapping {
		if m.Schema == branch {
			tags = append(tags, m.Value)
		}
	}
	if tags == nil {
		tags = propertyConstants(branch, d.Property)
	}
	if tags == nil && branch.Name != "" {
		tags = []string{branch.Name}
	}
	return tags
}

// propertyConstants returns the narrowest list, since a base schema often
// enumerates the tags of all its variants.
func propertyConstants(s *spec.Schema, name string) (narrowest []string) {
	for _, part := range Conjuncts(s) {
		p := part.Property(name)
		if p == nil {
			continue
		}
		for _, part := range Conjuncts(p.Schema) {
			var texts []string
			for _, n := range append([]*source.Node{part.Const}, part.Enum...) {
				if n.Is(source.String) && (part.Const == nil || n == part.Const) {
					texts = append(texts, n.Text)
				}
			}
			if texts != nil && (narrowest == nil || len(texts) < len(narrowest)) {
				narrowest = texts
			}
		}
	}
	return narrowest
}

// Conjuncts returns s and the schemas that its allOf leads to.
func Conjuncts(s *spec.Schema) []*spec.Schema { return conjuncts(s, nil) }

func conjuncts(s *spec.Schema, found []*spec.Schema) []*spec.Schema {
	if slices.Contains(found, s) {
		return found
	}
	found = append(found, s)
	for _, part := range s.AllOf {
		found = conjuncts(part, found)
	}
	return found
}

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
