package sample_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// TestEveryPublicMessageHasEvents draws events of each message on each of its channels. One that has none must provably have no value.
func TestEveryPublicMessageHasEvents(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("no ../shared folder with public documents")
	}
	var documents, drawn, varied, impossible int
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] != "valid" {
			continue
		}
		documents++
		var diags diag.List
		doc := wire.Describe(spec.Load(filepath.Join(corpus, row[0], row[1]), spec.Options{}, &diags), &diags)
		for _, m := range doc.Messages {
			for _, c := range channelsOf(doc, m) {
				distinct, err := drawSome(c, m)
				switch {
				case err != nil && m.Schema != nil && hasNoValue(m.Schema):
					impossible++
				case err != nil:
					t.Errorf("%s: %s on %s: %v", row[0], m.Info.Name, c.Spec.Name, err)
				case distinct > 1:
					varied++
					drawn++
				default:
					drawn++
				}
			}
		}
	}
	t.Logf("%d documents: %d messages have events, %d of them with varied payloads; %d have no value", documents, drawn, varied, impossible)
	if varied*100 < drawn*85 {
		t.Error("under 85% vary")
	}
}

// channelsOf returns the channels that carry a message, or a bare one if none does.
func channelsOf(doc *wire.Document, m *wire.Message) []*wire.Channel {
	channels := slices.DeleteFunc(slices.Clone(doc.Channels), func(c *wire.Channel) bool { return !slices.Contains(c.Messages, m) })
	if len(channels) == 0 {
		return []*wire.Channel{{}}
	}
	return channels
}

// drawSome returns the number of distinct payloads among a few.
func drawSome(c *wire.Channel, m *wire.Message) (distinct int, err error) {
	events := sample.OfEvent(c, m)
	bodies := map[string]bool{}
	for seed := range uint64(4) {
		e, err := events.Draw(seed, nil)
		if err != nil {
			return 0, err
		}
		body, err := e.Body()
		if err != nil {
			return 0, err
		}
		bodies[string(body)] = true
	}
	return len(bodies), nil
}

// hasNoValue knows two proofs: a closed object lacks a required key, or two branches of a oneOf accept everything.
func hasNoValue(s *spec.Schema) bool {
	parts := s.Parts()
	isObject := s.PossibleTypes() == spec.TypeObject
	for _, part := range parts {
		isClosed := part.AdditionalProperties != nil && part.AdditionalProperties.Never && len(part.PatternProperties) == 0
		for _, other := range parts {
			if isObject && isClosed && slices.ContainsFunc(other.Required, func(key string) bool { return part.Property(key) == nil }) {
				return true
			}
		}
		if len(slices.DeleteFunc(slices.Clone(part.OneOf), hasKeywords)) > 1 {
			return true
		}
	}
	return false
}

func hasKeywords(s *spec.Schema) bool {
	return slices.ContainsFunc(s.Node.Keys(), func(key string) bool {
		return !slices.Contains([]string{"summary", "description", "contentType", "payload"}, key)
	})
}
