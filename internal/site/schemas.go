package site

import (
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec"
)

// schemaPage is the page of a schema.
type schemaPage struct {
	link
	Application link
	Table       *table
	// Users are the pages that refer to it directly.
	Users []link

	entry *entry
	users map[link]bool
}

func (p *schemaPage) usedBy(user link) {
	if p.users == nil {
		p.users = map[link]bool{}
	}
	if !p.users[user] {
		p.users[user] = true
		p.Users = append(p.Users, user)
	}
}

// sourcePage holds the text of a schema that is not JSON Schema.
type sourcePage struct {
	link
	Application link
	Source      string
}

// addSchemas gives an application's messages and channels their tables, and its shared schemas their pages.
func (s *site) addSchemas(a *applicationPage) {
	doc := a.application.Document
	c := newCatalog()
	// Tables can be made only once the catalog knows every use.
	var makeTables []func()
	show := func(into **table, schema *spec.Schema, owner link, id string) {
		c.add(schema, owner.Text+" "+id)
		makeTables = append(makeTables, func() { *into = c.table(schema, owner, id) })
	}

	foreign := newTranslator(c)
	sources := map[string]link{}
	for _, m := range doc.Messages {
		page := s.messages[m]
		payload := m.Source.Payload
		if m.Source.Foreign != nil {
			payload = foreign.payload(m.Foreign)
			page.Source = s.addSource(a, m, sources)
		}
		key := m.Source.KeySchema
		if m.AvroKey != nil {
			key = foreign.payload(m.AvroKey)
		}
		show(&page.PayloadTable, payload, page.link, "payload")
		show(&page.HeaderTable, m.Source.Headers, page.link, "headers")
		show(&page.KeyTable, key, page.link, "key")
	}
	for _, channel := range doc.Channels {
		d := s.declarations[channel]
		for _, m := range channel.Messages {
			d.Carries = append(d.Carries, s.messages[m])
		}
		show(&d.Params, parametersOf(channel.Source), s.channels[channel].link, d.Anchor+".parameters")
	}
	for _, schema := range doc.Source.Schemas {
		if c.entryOf(schema) == nil {
			c.add(schema, schema.Name)
		}
	}

	a.Schemas = c.assignPages(doc.Source, "schemas/"+a.folder+"/", s.paths)
	for _, makeTable := range makeTables {
		makeTable()
	}
	for _, page := range a.Schemas {
		page.Application = a.link
		page.Table = c.table(page.entry.schema, page.link, "schema")
	}
	sortByText(a.Schemas)
}

// parametersOf describes the parameters of an address as the fields of an object. It returns nil if there are none.
func parametersOf(c *spec.Channel) *spec.Schema {
	if len(c.Parameters) == 0 {
		return nil
	}
	object := &spec.Schema{}
	for _, p := range c.Parameters {
		description := p.Description
		if p.Location != nil {
			description += "\n\nThe same as `" + p.Location.Text + "`."
		}
		object.Properties = append(object.Properties, &spec.Property{Name: p.Name, Description: description, Schema: p.Schema})
	}
	return object
}

// addSource returns the link to the text of a message's schema. known has those of earlier messages by their text.
func (s *site) addSource(a *applicationPage, m *wire.Message, known map[string]link) link {
	text := m.Source.Foreign.Text
	switch {
	case m.Foreign != nil && m.Foreign.Avro != nil:
		text = m.Foreign.Avro.Text
	case m.Source.Foreign.Node != nil:
		text = string(m.Source.Foreign.Node.JSON())
	}
	if _, ok := known[text]; !ok {
		message := s.messages[m]
		name := slug(message.Text, messageIdentity(a.Document, m.Source))
		if file := m.Source.Foreign.File; file != "" {
			file = relativeFile(a.Document, file)
			name = slug(file, file)
		}
		page := &sourcePage{Application: a.link, Source: indented([]byte(text))}
		page.link = link{"Schema source", s.paths.claim("sources/"+a.folder+"/"+name) + ".html"}
		a.sources = append(a.sources, page)
		known[text] = page.link
	}
	return known[text]
}
