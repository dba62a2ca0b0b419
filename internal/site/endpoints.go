package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
)

// endpoint is an application sending to a channel or receiving from it.
type endpoint struct {
	*system.Endpoint
	Owner *applicationPage
	// Where leads to its operation or trigger on the application's page.
	Where  link
	Anchor string
	On     link
	// Carries has the pages of its messages.
	Carries []*messagePage
	// Peers are the endpoints that it reaches, or that reach it.
	Peers []*endpoint
	// Answer is the endpoint of its reply, or nil.
	Answer *endpoint

	byName map[string]*messagePage
}

// party is an application on the page of a message.
type party struct {
	Application link
	// By has its operations and triggers.
	By []link
	// View leads to the message in the application's own document, where that is another.
	View link

	identity string
}

// SomeOperations returns the first of By.
func (p *party) SomeOperations() []link { return firstOf(p.By, 4) }

// maxListed is how many senders or receivers are listed anywhere but on the page of their channel.
const maxListed = 12

func (s *site) addEndpoints(a *applicationPage) {
	for _, source := range a.application.Endpoints {
		e := &endpoint{Endpoint: source, Owner: a, byName: map[string]*messagePage{}}
		s.endpoints[source] = e
		e.On = link{source.Label(), s.channels[source.Channel].Path}
		switch {
		case source.Route != nil:
			e.Anchor = anchor("trigger", source.Name())
			e.Where.Text = "trigger " + source.Name()
		case source.Request != nil:
			e.Anchor = anchor("reply", source.Name())
			e.Where.Text = "reply to " + source.Name()
			s.endpoints[source.Request].Answer = e
		default:
			e.Anchor = anchor("operation", source.Name())
			e.Where.Text = source.Name()
		}
		e.Where.Path = a.Path + "#" + e.Anchor
		for _, m := range source.Messages {
			page := s.messages[m]
			e.Carries = append(e.Carries, page)
			e.byName[page.Text] = page
			page.endpoints = append(page.endpoints, e)
		}
		switch {
		case source.Route != nil:
		case source.Action == spec.Send:
			a.Sends = append(a.Sends, e)
		default:
			a.Receives = append(a.Receives, e)
		}
	}
}

// connect tells each endpoint, channel and message who is at the other end.
func (s *site) connect(links []*system.Link) {
	for _, l := range links {
		from := s.endpoints[l.From]
		to := s.endpoints[l.To]
		// A trigger that names no channel passes over the copies that triggers make.
		isSkippedCopy := from.Route != nil && to.Route != nil && len(to.Route.Source.From) == 0
		// An end of a connection does not get what it sends.
		isEcho := from.Owner == to.Owner && (l.Transport == system.WebSocket || l.Transport == "http")
		if !from.Implied() && !to.Implied() && !isSkippedCopy && !isEcho {
			from.Peers = append(from.Peers, to)
			to.Peers = append(to.Peers, from)
		}
	}
	type visit struct {
		page     *channelPage
		endpoint *endpoint
	}
	listed := map[visit]bool{}
	for _, a := range s.Applications {
		for _, source := range a.application.Endpoints {
			own := s.endpoints[source]
			page := s.channels[own.Channel]
			for _, e := range append([]*endpoint{own}, own.Peers...) {
				if e.Implied() || listed[visit{page, e}] {
					continue
				}
				listed[visit{page, e}] = true
				if e.Action == spec.Send {
					page.Senders = append(page.Senders, e)
				} else {
					page.Receivers = append(page.Receivers, e)
				}
			}
		}
	}
	for _, a := range s.Applications {
		for _, m := range a.Messages {
			s.findParties(m)
		}
	}
}

// findParties lists the message's own endpoints, those at their other end, and who else receives what those send.
func (s *site) findParties(m *messagePage) {
	type role struct {
		action spec.Action
		path   string
	}
	parties := map[role]*party{}
	listed := map[role]bool{}
	var otherSenders []*endpoint
	add := func(e *endpoint, view *messagePage) {
		list := &m.Receivers
		if e.Action == spec.Send {
			list = &m.Senders
		}
		operation := role{e.Action, e.Where.Path}
		application := role{e.Action, e.Owner.Path}
		switch {
		case listed[operation] || e.Implied():
			return
		case parties[application] != nil:
		case len(*list) == maxListed:
			m.Crowded = true
			return
		default:
			parties[application] = &party{Application: e.Owner.link, identity: e.Application.Document.Identity}
			*list = append(*list, parties[application])
		}
		listed[operation] = true
		p := parties[application]
		p.By = append(p.By, e.Where)
		if view != nil && view != m {
			p.View = view.link
			if e.Action == spec.Send {
				otherSenders = append(otherSenders, e)
			}
		}
	}
	addPeers := func(e *endpoint) {
		for _, peer := range e.Peers {
			// Where two documents name their messages differently, the payload decides, so any may be this one.
			if view := peer.byName[m.Text]; view != nil || !s.sharesNames(e.Channel, peer.Channel) {
				add(peer, view)
			}
		}
	}
	for _, e := range m.endpoints {
		add(e, m)
	}
	for _, e := range m.endpoints {
		addPeers(e)
	}
	for _, sender := range slices.Clone(otherSenders) {
		addPeers(sender)
	}
	if len(listed) > 0 {
		return
	}
	// Its own document only declares the message.
	for _, c := range m.channels {
		for _, e := range slices.Concat(s.channels[c].Senders, s.channels[c].Receivers) {
			if view := e.byName[m.Text]; view != nil && e.Owner.link != m.Application {
				add(e, view)
			}
		}
	}
}

// sharesNames reports whether two channels have a message of one name.
func (s *site) sharesNames(a, b *wire.Channel) bool {
	pair := [2]*wire.Channel{a, b}
	shares, known := s.nameSharers[pair]
	if !known {
		own := map[string]bool{}
		for _, m := range a.Messages {
			own[m.Info.Name] = true
		}
		shares = slices.ContainsFunc(b.Messages, func(m *wire.Message) bool { return own[m.Info.Name] })
		s.nameSharers[pair] = shares
	}
	return shares
}

// Summary returns the shortest description that the message has.
func (m *messagePage) Summary() string { return cmp.Or(m.Message.Summary, m.Title, m.Description) }

// applicationsOf returns the applications of endpoints, each once, and at most maxListed with a count of the rest.
func applicationsOf(endpoints []*endpoint) []link {
	var all []link
	seen := map[*applicationPage]bool{}
	for _, e := range endpoints {
		if !seen[e.Owner] {
			seen[e.Owner] = true
			all = append(all, e.Owner.link)
		}
	}
	sortByText(all)
	return firstOf(all, maxListed)
}

// firstOf cuts a list to most entries, of which the last then counts the rest.
func firstOf(all []link, most int) []link {
	if len(all) <= most {
		return all
	}
	return append(all[:most-1:most-1], link{Text: count(len(all)-most+1, "other")})
}

// Protocols names the protocols of the endpoint's servers.
func (e *endpoint) Protocols() string {
	return strings.Replace(strings.Join(e.Transports(), ", "), system.NATS, "nats", 1)
}

// SomeMessages returns the first of the messages, for a page that is not the application's.
func (e *endpoint) SomeMessages() []link { return firstOf(linksOf(e.Carries), maxListed) }
