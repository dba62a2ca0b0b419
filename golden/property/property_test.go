package property_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/property/draw"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", 150, "how many schemas to draw")
)

const (
	payloadsEach = 80
	batchSize    = 250
	mostReported = 6
)

// trial is a schema with payloads to try on it.
type trial struct {
	seed     uint64
	schema   draw.Object
	model    *spec.Schema
	oracle   *oracle.Validator
	payloads [][]byte

	accepted int
	// failure is the first disagreement, on the shortest payload that has one.
	failure string
	culprit []byte
}

func newTrial(seed uint64, schema draw.Object, payloads ...[]byte) (*trial, error) {
	var diags diag.List
	model := spec.LoadSchema("schema.json", draw.JSON(schema), spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		return nil, err
	}
	v, err := oracle.Compile(model)
	return &trial{seed: seed, schema: schema, model: model, oracle: v, payloads: payloads}, err
}

func TestGeneratedCodeAgreesWithOracle(t *testing.T) {
	t.Run("any schema", func(t *testing.T) { agree(t, *seeds, (*draw.Source).Schema, (*draw.Source).Value) })
	t.Run("discriminators", func(t *testing.T) { agree(t, *seeds/3, (*draw.Source).Family, (*draw.Source).Tagged) })
}

func agree(t *testing.T, count uint64, drawSchema func(*draw.Source) draw.Object, drawValue func(*draw.Source, draw.Object) any) {
	var failed []*trial
	accepted, tried := 0, 0
	for start, end := *first, *first+count; start < end; start += batchSize {
		var trials []*trial
		for seed := start; seed < min(start+batchSize, end); seed++ {
			source := draw.New(seed)
			tr, err := newTrial(seed, drawSchema(source))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for range payloadsEach {
				tr.payloads = append(tr.payloads, source.Spell(drawValue(source, tr.schema)))
			}
			trials = append(trials, tr)
		}
		failed = append(failed, judge(t, trials)...)
		t.Logf("from seed %d: %d disagreements so far", start, len(failed))
		for _, tr := range trials {
			accepted, tried = accepted+tr.accepted, tried+payloadsEach
		}
	}
	t.Logf("%d payloads, %d of them valid; %d schemas with a disagreement", tried, accepted, len(failed))
	if count >= 50 && (accepted < tried/5 || accepted > tried*4/5) {
		t.Error("the payloads are too one-sided to test both verdicts")
	}
	slices.SortFunc(failed, bySize)
	for _, tr := range minimise(t, failed[:min(len(failed), mostReported)]) {
		t.Errorf("seed %d\nschema  %s\npayload %s\n%s", tr.seed, draw.JSON(tr.schema), tr.culprit, tr.failure)
	}
}

// judge runs the trials and returns those that fail.
func judge(t *testing.T, trials []*trial) (failed []*trial) {
	lines := answers(t, trials)
	for _, tr := range trials {
		for _, payload := range tr.payloads {
			if why := tr.disagreement(payload, lines[0]); why != "" && (tr.failure == "" || len(payload) < len(tr.culprit)) {
				tr.failure, tr.culprit = why, payload
			}
			lines = lines[1:]
		}
		if tr.failure != "" {
			failed = append(failed, tr)
		}
	}
	return failed
}

func (tr *trial) disagreement(payload []byte, answer string) string {
	verdict, detail, _ := strings.Cut(answer, " ")
	want := tr.oracle.Validate(payload)
	switch {
	case verdict == "invalid" && want != nil:
		return ""
	case want == nil && strings.Contains(answer, "precision: ") && changesInAFloat(parse(payload)):
		return "" // the oracle knows the Go type only in the usual places
	case verdict == "valid" && isPrecision(want):
		return tr.roundTripFault(payload, detail)
	case verdict == "unwritable" && want == nil && tr.roundingBreaks(payload):
		return ""
	case verdict != "valid" || want != nil:
		return fmt.Sprintf("generated code: %s\noracle: %v", answer, want)
	}
	tr.accepted++
	return tr.roundTripFault(payload, detail)
}

func (tr *trial) roundTripFault(payload []byte, output string) string {
	if !tr.same(parse(payload), parse([]byte(output))) {
		return "the round trip gives " + output
	}
	if err := tr.oracle.Validate([]byte(output)); err != nil && !isPrecision(err) {
		return "the round trip gives the invalid " + output
	}
	return ""
}

func isPrecision(err error) bool {
	refusal, ok := errors.AsType[*event.ValidationError](err)
	return ok && refusal.Rule == "precision"
}

// changesInAFloat reports whether a value holds a number that a float64 would change.
func changesInAFloat(v any) bool {
	switch v := v.(type) {
	case draw.Object:
		return changesInAFloat(slices.Collect(maps.Values(v)))
	case []any:
		return slices.ContainsFunc(v, changesInAFloat)
	case json.Number:
		return !spec.Number(v).FitsFloat()
	}
	return false
}

// roundingBreaks reports whether a valid payload is no longer so once its numbers are float64s, so that an encoder must refuse it.
func (tr *trial) roundingBreaks(payload []byte) bool {
	var rounded any
	return bytes.Contains(draw.JSON(tr.schema), []byte(`"number"`)) &&
		json.Unmarshal(payload, &rounded) == nil && tr.oracle.Validate(draw.JSON(rounded)) != nil
}

func parse(data []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(data))
	if d.UseNumber(); d.Decode(&v) != nil {
		return struct{}{}
	}
	return v
}

// same compares numbers by value and date-times as instants. Where the schema
// has the type number, which is a float64, a fraction may also have been rounded to one.
func (tr *trial) same(a, b any) bool {
	switch a := a.(type) {
	case draw.Object:
		b, ok := b.(draw.Object)
		if tag, filled := b["kind"].(string); filled && a["kind"] == "" && bytes.Contains(draw.JSON(tr.schema), []byte(`"discriminator"`)) {
			a["kind"] = tag // encoding fills a required tag that is empty
		}
		return ok && maps.EqualFunc(a, b, tr.same)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, tr.same)
	case json.Number:
		b, ok := b.(json.Number)
		x, _ := new(big.Rat).SetString(string(a))
		y, _ := new(big.Rat).SetString(string(b))
		if !ok || x.Cmp(y) == 0 {
			return ok
		}
		rounded, _ := x.Float64()
		got, _ := y.Float64()
		return !x.IsInt() && got == rounded && bytes.Contains(draw.JSON(tr.schema), []byte(`"number"`))
	case string:
		b, ok := b.(string)
		x, isTime := format.ParseDateTime(a)
		y, _ := format.ParseDateTime(b)
		return ok && (a == b || isTime && x.Equal(y) || sameBytes(a, b))
	}
	return a == b
}

// sameBytes reports whether b is the base64 text a with the unused bits of its last digit cleared.
func sameBytes(a, b string) bool {
	data, err := base64.StdEncoding.DecodeString(a)
	return err == nil && base64.StdEncoding.EncodeToString(data) == b
}

func bySize(a, b *trial) int {
	return len(draw.JSON(a.schema)) + len(a.culprit) - len(draw.JSON(b.schema)) - len(b.culprit)
}

// minimise takes keys and items away for as long as each trial still fails.
// One compilation tries the next steps of all of them.
func minimise(t *testing.T, failed []*trial) (smallest []*trial) {
	for len(failed) > 0 {
		var candidates []*trial
		for _, tr := range failed {
			payloads := [][]byte{tr.culprit}
			for _, v := range draw.Simpler(parse(tr.culprit)) {
				payloads = append(payloads, draw.JSON(v))
			}
			for _, schema := range append(draw.Simpler(tr.schema), tr.schema) {
				if next, err := newTrial(tr.seed, schema.(draw.Object), payloads...); err == nil {
					candidates = append(candidates, next)
				}
			}
		}
		still := judge(t, candidates)
		slices.SortStableFunc(still, bySize)
		var shrunk []*trial
		for _, tr := range failed {
			i := slices.IndexFunc(still, func(next *trial) bool { return next.seed == tr.seed })
			if i >= 0 && bySize(still[i], tr) < 0 {
				shrunk = append(shrunk, still[i])
			} else {
				smallest = append(smallest, tr)
			}
		}
		failed = shrunk
	}
	return smallest
}
