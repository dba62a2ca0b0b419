package refs

import (
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Prose returns a description or a summary: n's own text, or that of the text file or the string that n refers to.
// Generated code works without it, so one that cannot be read gets a warning and is empty.
func (r *Resolver) Prose(n *source.Node) string {
	if !IsRef(n) {
		return n.Str()
	}
	ref := n.Get("$ref")
	r.prose[ref] = true
	t := r.Text(n)
	switch {
	case t == nil:
		return ""
	case t.Fragment != "":
		r.diags.Warnf(ref.Pos, "a part of a text file cannot be picked, so this text is left out").WithFix("remove the # and what follows it")
		return ""
	case t.File == "" && !r.Follow(n).Is(source.String):
		r.diags.Warnf(ref.Pos, "this $ref does not lead to text, and is ignored").WithFix("refer to a string, or to a text file such as notes.md")
		return ""
	}
	return strings.TrimSpace(t.Content)
}

// isProse reports whether n is a reference that Prose has read.
func (r *Resolver) isProse(n *source.Node) bool { return r.prose[n.Get("$ref")] }

// broken reports the string of a reference that leads nowhere.
func (r *Resolver) broken(ref *source.Node, format string, args ...any) *diag.Diagnostic {
	if r.prose[ref] {
		return r.diags.Warnf(ref.Pos, format, args...)
	}
	return r.diags.Errorf(ref.Pos, format, args...)
}
