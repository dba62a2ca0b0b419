package site

import (
	"cmp"
	"encoding/json"
	"strings"
)

// navigationEntry is an application with its pages, from which the script makes the menu of every page.
type navigationEntry struct {
	link
	Channels, Messages, Schemas []link
}

// searchEntry is a page, or an operation or trigger on one.
type searchEntry struct {
	link
	Kind string
	// Within names the application.
	Within string        `json:",omitempty"`
	About  string        `json:",omitempty"`
	Fields []searchField `json:",omitempty"`
}

// searchField is a field's name, its anchor, and the start of its description and its values.
type searchField [3]string

const maxAbout = 240

func linksOf[T interface{ Link() link }](pages []T) []link {
	links := make([]link, len(pages))
	for i, page := range pages {
		links[i] = page.Link()
	}
	return links
}

func (s *site) navigation() []navigationEntry {
	var entries []navigationEntry
	for _, a := range s.Applications {
		entries = append(entries, navigationEntry{a.link, linksOf(a.ChannelPages), linksOf(a.Messages), linksOf(a.Schemas)})
	}
	return entries
}

func (s *site) searchIndex() []searchEntry {
	var index []searchEntry
	add := func(kind string, l link, within string, tables []*table, about ...string) {
		text := excerpt(strings.Join(about, "\n\n"), maxAbout)
		index = append(index, searchEntry{link: l, Kind: kind, Within: within, About: text, Fields: fieldsOf(tables)})
	}
	for _, c := range s.Channels {
		var tables []*table
		for _, d := range c.Declarations {
			tables = append(tables, d.Params)
		}
		first := c.Declarations[0]
		add("channel", c.link, "", tables, c.Summary(), first.Bindings["kafka"].Get("topic").Str(), first.Bindings["amqp"].Get("exchange", "name").Str())
	}
	for _, a := range s.Applications {
		add("application", a.link, "", nil, a.Description)
		for _, e := range append(a.Sends[:len(a.Sends):len(a.Sends)], a.Receives...) {
			if operation := e.Operation.Source; e.Request == nil && !operation.Unnamed {
				add("operation", e.Where, a.Text, nil, cmp.Or(operation.Summary, operation.Description), e.Delivery().Group)
			}
		}
		for _, t := range a.Triggers {
			add("trigger", link{t.Name, a.Path + "#" + t.Anchor}, a.Text, nil, t.Description)
		}
		for _, m := range a.Messages {
			add("message", m.link, a.Text, []*table{m.PayloadTable, m.HeaderTable, m.KeyTable}, m.Title, m.Message.Summary, strings.Join(m.Tags, " "), m.Description)
		}
		for _, p := range a.Schemas {
			add("schema", p.link, a.Text, []*table{p.Table}, p.Table.Root.Description, listedValues(p.Table.Root))
		}
	}
	return index
}

// fieldsOf lists the fields that are at home in the tables.
func fieldsOf(tables []*table) []searchField {
	var fields []searchField
	for _, t := range tables {
		if t == nil {
			continue
		}
		for _, r := range t.Rows {
			if r.Name != "" && !r.borrowed {
				about := excerpt(r.Description, maxAbout/2) + " " + listedValues(r)
				fields = append(fields, searchField{r.Name, r.Anchor, strings.TrimSpace(about)})
			}
		}
	}
	return fields
}

func listedValues(r *row) string {
	for _, rule := range r.Rules {
		if strings.HasSuffix(rule.Words, "one of") || rule.Words == "always" {
			return shorten(strings.Join(rule.Values, " "), maxAbout)
		}
	}
	return ""
}

// dataScript returns a script that passes data to a function of site.js. A page on disk cannot fetch JSON.
func dataScript(function string, data any) ([]byte, error) {
	text, err := json.Marshal(data)
	return []byte("// " + marker + "\nevgen." + function + "(" + string(text) + ");\n"), err
}
