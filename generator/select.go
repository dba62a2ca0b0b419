package generator

import (
	"slices"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// selection returns the test for the operations that opts asks for, or nil for all.
func selection(doc *spec.Document, opts Options, diags *diag.List) func(*spec.Operation) bool {
	if len(opts.Operations)+len(opts.Tags) == 0 {
		return nil
	}
	var names, tags []string
	for _, op := range doc.Operations {
		names = append(names, op.Name)
		tags = append(tags, op.Tags...)
	}
	for _, c := range doc.Channels {
		tags = append(tags, c.Tags...)
	}
	for _, m := range doc.Messages {
		tags = append(tags, m.Tags...)
	}
	mustKnow := func(kind string, asked, known []string) {
		for _, word := range asked {
			if !slices.Contains(known, word) {
				diags.Errorf(doc.Pos, "the %s %q was asked for, and the document has none of that name", kind, word).
					Suggest(word, slices.Compact(slices.Sorted(slices.Values(known))))
			}
		}
	}
	mustKnow("operation", opts.Operations, names)
	mustKnow("tag", opts.Tags, tags)

	asked := func(tag string) bool { return slices.Contains(opts.Tags, tag) }
	return func(op *spec.Operation) bool {
		return slices.Contains(opts.Operations, op.Name) || slices.ContainsFunc(op.Tags, asked) || slices.ContainsFunc(op.Channel.Tags, asked) ||
			slices.ContainsFunc(op.Messages, func(m *spec.Message) bool { return slices.ContainsFunc(m.Tags, asked) })
	}
}
