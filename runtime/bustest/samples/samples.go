// Package samples gives tests valid, varied values of a document's messages, as their generated types.
//
// It reads the document, and so links evgen's schema tools. Import it from tests only: neither
// package bustest nor generated code does, so a service does not link them.
package samples

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Source gives one test its values. They are the same on every run with one document and one version
// of evgen, unless [Source.Seed] says otherwise. It fails the test where it cannot give one.
type Source struct {
	t        testing.TB
	document *wire.Document

	mu     sync.Mutex
	seeds  *rand.Rand
	events map[place]*sample.Events
}

// place is a message on a channel. The channel is nil where only the payload is wanted.
type place struct {
	channel *wire.Channel
	message *wire.Message
}

// Load returns the source of the AsyncAPI document at path, which the package under test was generated from.
func Load(t testing.TB, path string) *Source {
	t.Helper()
	var diags diag.List
	return newSource(t, spec.Load(path, spec.Options{}, &diags), &diags)
}

// Parse is [Load] for the constant AsyncAPI of a package that was generated with --embed.
func Parse(t testing.TB, document string) *Source {
	t.Helper()
	var diags diag.List
	return newSource(t, spec.LoadBytes("asyncapi.json", []byte(document), spec.Options{}, &diags), &diags)
}

func newSource(t testing.TB, doc *spec.Document, diags *diag.List) *Source {
	t.Helper()
	if diags.HasErrors() {
		t.Fatalf("samples: %v", diags.Err())
	}
	s := &Source{t: t, document: wire.Describe(doc, diags), events: map[place]*sample.Events{}}
	s.Seed(0)
	return s
}

// Seed starts the values afresh, with others for each number.
func (s *Source) Seed(seed uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeds = rand.New(rand.NewPCG(seed, 0))
}

// Payload returns the next payload of a message, given by its generated variable.
func Payload[P, H any](s *Source, m *generated.MessageOf[P, H]) P {
	s.t.Helper()
	payload, _ := next(s, nil, m)
	return payload
}

// Event returns the next payload of a message on a channel, given by their generated variables, and the options
// with which [bustest.Kit.Deliver] sends it there: valid parameters, headers and a key. Options that follow them win.
func Event[P, H, A any](s *Source, c *generated.ChannelOf[A], m *generated.MessageOf[P, H]) (P, []bustest.Option) {
	s.t.Helper()
	payload, e := next(s, &c.Channel, m)
	e.SetAttribute("id", uuid.NewString()) // or two events could count as one
	opts := []bustest.Option{bustest.Channel(c.Spec.Name), bustest.Message(m.Name()), bustest.With(bus.WithKey(e.Key()))}
	for _, p := range e.Params() {
		opts = append(opts, bustest.Param(p.Name, p.Value))
	}
	for _, h := range e.Headers() {
		opts = append(opts, bustest.Header(h.Name, h.Value))
	}
	return payload, opts
}

// attempts bounds the values that are offered to a generated type. One with an x-go-type may refuse what its schema allows.
const attempts = 20

func next[P, H any](s *Source, c *bus.Channel, m *generated.MessageOf[P, H]) (payload P, e *sample.Event) {
	s.t.Helper()
	var err error
	for range attempts {
		var body []byte
		e, body, err = s.draw(c, m.Info())
		if err != nil {
			s.t.Fatalf("samples: %s: %v", m.Name(), err)
		}
		var decoded P
		if err = model.CoderOf(m).DecodeInto(body, &decoded); err == nil {
			return decoded, e
		}
	}
	s.t.Fatalf("samples: the generated code of %s refuses the document's values; is it stale? %v", m.Name(), err)
	return payload, nil
}

func (s *Source) draw(c *bus.Channel, info *bus.MessageInfo) (*sample.Event, []byte, error) {
	at, err := s.find(c, info)
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.events[at] == nil {
		s.events[at] = sample.OfEvent(cmp.Or(at.channel, new(wire.Channel)), at.message)
	}
	e, err := s.events[at].Draw(s.seeds.Uint64(), nil)
	if err != nil {
		return nil, nil, err
	}
	body, err := e.Body()
	return e, body, err
}

// find returns what the document has for a generated message, and for its channel unless that is nil.
func (s *Source) find(c *bus.Channel, info *bus.MessageInfo) (place, error) {
	var at place
	messages := s.document.Messages
	where := "the document"
	if c != nil {
		i := slices.IndexFunc(s.document.Channels, func(other *wire.Channel) bool { return other.Spec.Name == c.Spec.Name })
		if i < 0 {
			return at, fmt.Errorf("the document has no channel %s", c.Spec.Name)
		}
		at.channel = s.document.Channels[i]
		messages = at.channel.Messages
		where = "the channel " + c.Spec.Name
	}
	i := slices.IndexFunc(messages, func(m *wire.Message) bool {
		return m.Info.Name == info.Name && m.Info.Version == info.Version && slices.Equal(m.Info.Aliases, info.Aliases)
	})
	if i < 0 {
		return at, fmt.Errorf("%s has no such message", where)
	}
	at.message = messages[i]
	return at, nil
}
