package compat_test

import (
	"flag"
	"testing"

	"github.com/evgen-dev/evgen/golden/property/draw"
	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

var seeds = flag.Uint64("seeds", 200, "how many pairs of schemas to draw")

func TestNoValueRefutesAYes(t *testing.T) {
	type side struct {
		drawn     draw.Object
		schema    *spec.Schema
		validator *oracle.Validator
	}
	read := func(drawn draw.Object) (side, bool) {
		var diags diag.List
		s := spec.LoadSchema("schema.json", draw.JSON(drawn), spec.Options{}, &diags)
		v, err := oracle.Compile(s)
		return side{drawn, s, v}, err == nil && !diags.HasErrors()
	}
	tried := 0
	for seed := range *seeds {
		source := draw.New(seed)
		a, okA := read(source.Schema())
		b, okB := read(source.Variant(a.drawn))
		if !okA || !okB {
			continue // The variant lost a definition that it refers to.
		}
		for _, p := range [][2]side{{a, b}, {b, a}} {
			writer, reader := p[0], p[1]
			if compat.New().Equal(writer.schema, reader.schema) || compat.New().CheckStrict(writer.schema, reader.schema).Verdict != compat.Yes {
				continue
			}
			for i := range 100 {
				value := draw.JSON(source.Value(p[i%2].drawn))
				if writer.validator.Validate(value) != nil {
					continue
				}
				tried++
				if err := reader.validator.Validate(value); err != nil {
					t.Errorf("seed %d\nwriter %s\nreader %s\nvalue %s: %v", seed, draw.JSON(writer.drawn), draw.JSON(reader.drawn), value, err)
					break
				}
			}
		}
	}
	if tried < int(*seeds) {
		t.Errorf("only %d values were tried", tried)
	}
}
