package routing

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec/diag"
)

// fixed returns the value that the document gives an attribute in every event of m, and the attribute's key in a filter.
// The key is empty for an attribute that varies.
func fixed(attribute string, m *wire.Message) (value, key string) {
	switch attribute {
	case "type":
		return m.Info.Name, "type"
	case "category":
		return m.Info.Category, "category"
	case "entitytype":
		return m.Info.Entity, "entity"
	case "action":
		return m.Info.Action, "action"
	case "dataversion":
		return (&event.Envelope{Version: m.Info.Version}).Attribute(event.AttrDataVersion), "version"
	}
	return "", ""
}

// checkNames reports each name in a filter that the document does not have. One under not or any is a slip all the
// same, though the filter as a whole may still match.
func (c *checker) checkNames(filter *trigger.Filter) {
	walk(filter, func(f *trigger.Filter) {
		for _, m := range f.Attributes {
			c.checkAttribute(m)
		}
		c.checkSubject(f.Subject, "fits the subject", pattern)
		c.checkSubject(f.SubjectPrefix, "starts with", prefix)
	})
}

func (c *checker) checkAttribute(match *trigger.Match) {
	name := match.Name.Value
	_, key := fixed(name, new(wire.Message))
	if name == "source" {
		c.checkSource(match)
	}
	if key == "" {
		known := []string{"subject", "datacontenttype", "dataschema"}
		for a := range event.Attributes {
			known = append(known, a.String())
		}
		if near, ok := diag.Nearest(name, known); ok && near != name {
			c.diags.Warnf(match.Name.Pos, "%q is taken for an extension attribute", name).WithFix("did you mean %q?", near)
		}
		return
	}
	var known []string
	seen := map[string]bool{"": true}
	for _, m := range c.doc.Messages {
		if value, _ := fixed(name, m); !seen[value] {
			seen[value] = true
			known = append(known, value)
		}
	}
	for _, value := range match.Exact {
		if seen[value.Value] {
			continue
		}
		d := c.diags.Errorf(value.Pos, "unknown %s %q", key, value.Value)
		if len(known) == 0 {
			d.WithFix("no message of the document has one: set x-evgen.%s on a message", key)
		}
		d.Suggest(value.Value, known)
		if i := slices.IndexFunc(c.doc.Messages, func(m *wire.Message) bool { return m.Source.Key == value.Value }); i >= 0 && key == "type" {
			d.WithFix("that is the key of the message %q: use its name", c.doc.Messages[i].Info.Name)
		}
	}
	if p := match.Prefix; p.Value != "" && !slices.ContainsFunc(known, broker.Prefix(p.Value).Matches) {
		c.diags.Errorf(p.Pos, "no %s starts with %q", key, p.Value).Suggest(p.Value, known)
	}
	if s := match.Suffix; s.Value != "" && !slices.ContainsFunc(known, broker.Suffix(s.Value).Matches) {
		c.diags.Errorf(s.Pos, "no %s ends with %q", key, s.Value).Suggest(s.Value, known)
	}
}

// checkSource reports the application's identity where events spell it otherwise, as they do a title with a space.
func (c *checker) checkSource(match *trigger.Match) {
	source := generated.NewDocument(c.doc.Identity, nil, nil).Source()
	for _, value := range match.Exact {
		if value.Value == c.doc.Identity && value.Value != source {
			c.diags.Warnf(value.Pos, "this application's events do not have the source %q, since a source is a URI reference", value.Value).WithFix("write %s", source)
		}
	}
}

func (c *checker) checkSubject(text trigger.Text, verb string, test func(string) func(address) truth) {
	if text.Value == "" {
		return
	}
	fits := test(text.Value)
	var known []string
	for _, channel := range c.doc.Channels {
		for _, a := range c.addresses[channel] {
			if fits(a) != no {
				return
			}
			known = append(known, a.template.String())
		}
	}
	c.diags.Errorf(text.Pos, "no channel's address %s %q", verb, text.Value).Suggest(text.Value, known)
}
