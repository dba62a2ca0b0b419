package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// reader runs the consume pipeline of one address, up to and including the handlers.
type reader struct {
	bus     *Bus
	channel *Channel
	// inlets are those of the plans. They differ only where channels share a topic.
	inlets []inlet
	// candidates are the messages that may arrive at every matching address;
	// overlaps, the channels that share only some of them.
	candidates []Message
	overlaps   []*Channel
	everything sync.Once
	all        []Message
	targets    map[Message]*target
	// stray counts the messages that are none of the candidates.
	stray *metrics.Series
}

// inlet is an address that is read, with the channel that says which envelope its messages have.
type inlet struct {
	address provider.Template
	channel *Channel
}

// target is what becomes of one message.
type target struct {
	// series counts it where no plan takes it.
	series *metrics.Series
	// chain holds the plans that take the message, each with the handlers that do.
	chain []plan
}

// errSkip says that an event is not for this subscription.
var errSkip = errors.New("skipped")

func (b *Bus) newReader(address provider.Template, group string, plans []plan) *reader {
	ch := plans[0].channel
	r := &reader{bus: b, channel: ch, inlets: []inlet{{address, ch}}, targets: map[Message]*target{}}
	series := func(ch *Channel, message string) *metrics.Series {
		return b.metrics.Series(metrics.Labels{Channel: ch.Spec.Name, Message: message, Group: group})
	}
	r.stray = series(ch, "")
	var documents []*Document
	for _, p := range plans {
		r.candidates = union(r.candidates, p.channel.Messages)
		if p.sharing {
			r.inlets = append(r.inlets, inlet{p.channel.template, p.channel})
		}
		if !slices.Contains(documents, p.channel.document) {
			documents = append(documents, p.channel.document)
			r.addNeighbours(p.channel)
		}
	}
	for _, m := range r.candidates {
		t := new(target)
		for _, p := range plans {
			p.handlers = slices.DeleteFunc(slices.Clone(p.handlers), func(h Handler) bool { return !h.Takes(m) })
			if len(p.handlers) > 0 && slices.Contains(p.channel.Messages, m) {
				t.chain = append(t.chain, p)
			}
		}
		r.targets[m] = t
		t.series = series(ch, m.Name())
		for i := range t.chain {
			t.chain[i].series = series(t.chain[i].channel, m.Name())
		}
	}
	return r
}

// addNeighbours notes the document's other channels whose messages can arrive here.
func (r *reader) addNeighbours(ch *Channel) {
	for _, other := range ch.document.channels {
		mine, theirs := ch.template.Literals(), other.template.Literals()
		switch {
		case other == ch || ch.Spec.Address == "" || other.Spec.Address == "":
		case slices.Equal(mine, theirs) || r.bus.topic(ch) != "" && r.bus.topic(ch) == r.bus.topic(other):
			r.candidates = union(r.candidates, other.Messages)
		case len(mine)+len(theirs) > 2 && (strings.HasPrefix(mine[0], theirs[0]) || strings.HasPrefix(theirs[0], mine[0])):
			r.overlaps = append(r.overlaps, other)
		}
	}
}

// possible returns the messages that can arrive at an address. Where the
// transport tells none, as when channels share a connection, any of the document's can.
func (r *reader) possible(address string) []Message {
	candidates := r.candidates
	if address == "" && r.bus.topic(r.channel) == "" {
		r.everything.Do(func() {
			r.all = candidates
			for _, other := range r.channel.document.channels {
				r.all = union(r.all, other.Messages)
			}
		})
		return r.all
	}
	for _, other := range r.overlaps {
		if _, ok := other.template.Match(make([]string, 0, 8), address); ok {
			candidates = union(candidates, other.Messages)
		}
	}
	return candidates
}

func (r *reader) takes(m Message) bool {
	t := r.targets[m]
	return t != nil && len(t.chain) > 0
}

func union(messages, more []Message) []Message {
	messages = slices.Clip(messages)
	for _, m := range more {
		if !slices.Contains(messages, m) {
			messages = append(messages, m)
		}
	}
	return messages
}

// open unwraps, decrypts and identifies a message. It returns errSkip for one
// that no handler takes.
func (r *reader) open(in *provider.Incoming, e *RawEvent) error {
	e.bus, e.Channel, e.Wire = r.bus, r.channel, &in.Message
	e.Address, e.Position, e.Peer, e.ReplyTo, e.Time = in.Address, in.Position, in.Peer, in.ReplyTo, in.Time
	i := slices.IndexFunc(r.inlets, func(at inlet) bool { return mayBeAt(at.address, &in.Message) })
	if i < 0 {
		return errSkip
	}
	if err := r.bus.unwrap(r.inlets[i].channel, &in.Message, e); err != nil {
		return err
	}
	if err := r.decrypt(e); err != nil {
		return err
	}
	m, err := r.pick(e)
	if err != nil {
		return err
	}
	e.complete(m)
	taken := r.assign(e)
	switch {
	case !r.takes(m) && r.takesAnotherVersion(m):
		return reject(provider.ReasonUnknown, "no handler takes version %d of %s", e.Version, e.Type)
	case !taken:
		return errSkip
	case m.Info().Encrypt && !e.sealed():
		return reject(provider.ReasonUndecryptable, "%s must be encrypted, and this is not ciphertext", e.Type)
	}
	return nil
}

// assign gives an identified event to the first plan that takes it, and reports whether there is one.
func (r *reader) assign(e *RawEvent) bool {
	t := r.targets[e.Message]
	for i := 0; t != nil && i < len(t.chain); i++ {
		if p := &t.chain[i]; p.reaches(e.Wire) {
			if e.plan, e.Channel = p, p.channel; p.sharing && len(p.channel.template.Params()) == 0 {
				e.Address = p.channel.Spec.Address
			}
			return true
		}
	}
	return false
}

func (r *reader) takesAnotherVersion(m Message) bool {
	return slices.ContainsFunc(r.candidates, func(other Message) bool {
		return other.Name() == m.Name() && other.Info().Version != m.Info().Version && r.takes(other)
	})
}

// decrypt opens a sealed payload. The frame's id and type are authenticated, so
// an envelope that disagrees with them has been changed.
func (r *reader) decrypt(e *RawEvent) error {
	keys := r.bus.keys
	if keys == nil || !keys.Sealed(e.Payload) || !slices.ContainsFunc(r.possible(e.Address), isEncrypted) {
		return nil
	}
	plaintext, id, eventType, err := keys.Open(e.Payload)
	switch {
	case errors.Is(err, ErrUnknownKey) && r.leaves(e):
		return errSkip
	case errors.Is(err, ErrUnknownKey):
		return fmt.Errorf("decrypt: %w", err)
	case err != nil:
		return reject(provider.ReasonUndecryptable, "decrypt: %w", err)
	case e.ID != "" && e.ID != id || e.Type != "" && e.Type != eventType:
		return reject(provider.ReasonUndecryptable, "the envelope's id or type is not that of the ciphertext")
	}
	e.Ciphertext, e.Payload, e.ID, e.Type = e.Payload, plaintext, id, eventType
	return nil
}

// leaves reports whether e's envelope names a message that no handler takes. A
// service need not have the key of what it does not read.
func (r *reader) leaves(e *RawEvent) bool {
	named, err := r.byEnvelope(e, r.possible(e.Address))
	return err == nil && !slices.ContainsFunc(named, r.takes)
}

func isEncrypted(m Message) bool { return m.Info().Encrypt }

// series returns the counters for an event, as far as it has been identified.
func (r *reader) series(e *RawEvent) *metrics.Series {
	if e.plan != nil {
		return e.plan.series
	}
	if t := r.targets[e.Message]; t != nil {
		return t.series
	}
	return r.stray
}
