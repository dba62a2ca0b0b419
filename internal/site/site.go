// Package site makes a static site of a system, for people who never read Go.
//
// Every text of a document reaches a page through html/template or through [markdown], and the script as JSON.
// No page repeats more than a fixed amount of another, so a site's size follows that of its documents.
package site

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// site is all the pages, and the data of the first.
type site struct {
	Title        string
	Applications []*applicationPage
	Channels     []*channelPage
	Map          *diagram

	paths        names
	channels     map[*wire.Channel]*channelPage
	declarations map[*wire.Channel]*declaration
	messages     map[*wire.Message]*messagePage
	endpoints    map[*system.Endpoint]*endpoint
	// nameSharers has the answers of sharesNames.
	nameSharers map[[2]*wire.Channel]bool
}

// Build returns the files of the site, or none if diags has errors. An error is a fault of evgen's, not of a document.
func Build(sys *system.System, title string, diags *diag.List) (Files, error) {
	s := &site{
		paths: names{}, channels: map[*wire.Channel]*channelPage{}, declarations: map[*wire.Channel]*declaration{},
		messages: map[*wire.Message]*messagePage{}, endpoints: map[*system.Endpoint]*endpoint{}, nameSharers: map[[2]*wire.Channel]bool{},
	}
	s.addApplications(sys.Applications)
	s.Title = cmp.Or(title, "Events")
	if title == "" && len(s.Applications) == 1 {
		s.Title = s.Applications[0].Text
	}
	s.addChannels()
	for _, a := range s.Applications {
		s.addMessages(a)
		s.addEndpoints(a)
	}
	s.connect(sys.Links)
	for _, a := range s.Applications {
		s.addTriggers(a)
		s.addSchemas(a)
		s.addExamples(a, diags)
	}
	if diags.HasErrors() {
		return nil, nil
	}
	s.drawMaps()
	return s.render()
}

// applicationPage is the page of a document.
type applicationPage struct {
	link
	*spec.Document
	Sends, Receives []*endpoint
	Triggers        []*triggerView
	ChannelPages    []*channelPage
	Messages        []*messagePage
	Schemas         []*schemaPage
	Map             *diagram

	application *system.Application
	// folder is the name of the folders with its messages and schemas.
	folder  string
	sources []*sourcePage
}

// Link returns the link to the page that embeds it.
func (l link) Link() link { return l }

func (s *site) addApplications(applications []*system.Application) {
	for _, a := range applications {
		doc := a.Document.Source
		page := &applicationPage{Document: doc, application: a}
		path := s.paths.claim("applications/" + slug(a.Document.Identity, a.Document.Identity))
		page.folder = strings.TrimPrefix(path, "applications/")
		// A name may hold the document's path, of which the site shows only the end.
		file := a.File.Document
		shortFile := filepath.ToSlash(filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file)))
		page.link = link{strings.Replace(a.Name, file, shortFile, 1), path + ".html"}
		page.Text = shorten(page.Text, 2*maxSlug)
		s.Applications = append(s.Applications, page)
	}
	sortByText(s.Applications)
}

func sortByText[T interface{ Link() link }](pages []T) {
	slices.SortStableFunc(pages, func(a, b T) int {
		return strings.Compare(strings.ToLower(a.Link().Text), strings.ToLower(b.Link().Text))
	})
}

// channelPage is the page of an address, which several documents may declare.
type channelPage struct {
	link
	Declarations []*declaration
	// Senders and Receivers include those that use another address, such as one with a wildcard, to the same effect.
	Senders, Receivers []*endpoint
}

// declaration is a channel in one document.
type declaration struct {
	*spec.Channel
	Anchor      string
	Application link
	Carries     []*messagePage
	Params      *table
}

func (s *site) addChannels() {
	byIdentity := map[string]*channelPage{}
	for _, a := range s.Applications {
		for _, c := range a.application.Document.Channels {
			// The names of parameters are not on the wire.
			identity := strings.Join(c.Spec.Template().Literals(), "{}")
			name := identity
			if c.Spec.Address == "" {
				identity = a.folder + "\x00" + c.Spec.Name
				name = c.Spec.Name
			}
			page := byIdentity[identity]
			if page == nil {
				page = &channelPage{link: link{cmp.Or(c.Spec.Address, c.Spec.Name), s.paths.claim("channels/"+slug(name, identity)) + ".html"}}
				byIdentity[identity] = page
				s.Channels = append(s.Channels, page)
			}
			if n := len(page.Declarations); n == 0 || page.Declarations[n-1].Application != a.link {
				a.ChannelPages = append(a.ChannelPages, page)
			}
			s.channels[c] = page
			s.declarations[c] = &declaration{Channel: c.Source, Anchor: anchor(a.folder, c.Spec.Name), Application: a.link}
			page.Declarations = append(page.Declarations, s.declarations[c])
		}
		sortByText(a.ChannelPages)
	}
	sortByText(s.Channels)
}

// Summary returns the first that a document has for the channel, or else for an operation on it.
func (c *channelPage) Summary() string {
	for _, d := range c.Declarations {
		if text := cmp.Or(d.Summary, d.Title, d.Description); text != "" {
			return text
		}
	}
	for _, e := range slices.Concat(c.Senders, c.Receivers) {
		if e.Operation != nil && e.On.Path == c.Path && e.Operation.Source.Summary != "" {
			return e.Operation.Source.Summary
		}
	}
	return ""
}

// messagePage is the page of a message as one document describes it.
type messagePage struct {
	link
	*spec.Message
	Application        link
	Wire               *wire.Message
	On                 []link
	Senders, Receivers []*party
	// Crowded says that those two lists are cut short.
	Crowded                             bool
	PayloadTable, HeaderTable, KeyTable *table
	// Source leads to the text of an Avro, Protobuf or other schema.
	Source  link
	Samples []example
	Records []*record
	// Gaps say why a channel has no record.
	Gaps []string

	channels  []*wire.Channel
	endpoints []*endpoint
}

func (s *site) addMessages(a *applicationPage) {
	doc := a.application.Document
	for _, m := range doc.Messages {
		page := &messagePage{Message: m.Source, Application: a.link, Wire: m}
		page.Text = m.Info.Name
		if m.Info.Version > 1 {
			page.Text += " v" + strconv.Itoa(m.Info.Version)
		}
		page.Path = s.paths.claim("messages/"+a.folder+"/"+slug(page.Text, messageIdentity(doc.Source, m.Source))) + ".html"
		s.messages[m] = page
		a.Messages = append(a.Messages, page)
	}
	sortByText(a.Messages)
	for _, c := range doc.Channels {
		for _, m := range c.Messages {
			page := s.messages[m]
			page.channels = append(page.channels, c)
			page.On = append(page.On, link{cmp.Or(c.Spec.Address, c.Spec.Name), s.channels[c].Path})
		}
	}
}

// messageIdentity goes by where a message is defined, since several may have one name.
func messageIdentity(doc *spec.Document, m *spec.Message) string {
	file := relativeFile(doc, m.Pos.File)
	switch {
	case m.Component:
		return m.Key
	case file != "" || len(m.Channels) == 0:
		return file + "#" + m.Name
	}
	return m.Channels[0].Name + "/" + cmp.Or(m.Key, m.Name)
}
