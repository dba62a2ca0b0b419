package memory

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// overhead is about what a record takes beyond its message's bytes.
const overhead = 512

// record is an accepted message. All groups are handed the same Incoming.
type record struct {
	provider.Incoming
	serial uint64
	size   int
	// stream and subject are nil for a replay.
	stream  *stream
	subject *subject
	// owed counts the groups that have yet to ack it.
	owed int32
	// acked is set by the first ack, inHistory once it counts as read, and dropped
	// once it has left the history too.
	acked, inHistory, dropped bool
	// first spares the usual, only delivery an allocation.
	first delivery
}

// stream numbers and keeps the messages of one or more channels.
type stream struct {
	name string
	// stored is false for the stream that only accounts for a transient channel.
	stored bool
	last   uint64
	// log is in publish order. It still holds dropped records, and dropped counts them.
	log     []*record
	dropped int
	// history holds read records, in the order that they became so.
	history      fifo[*record]
	unread, read int
	seen         dedup
}

type streamKey struct {
	kind streamKind
	name string
}

type streamKind uint8

const (
	byAddress streamKind = iota
	byName
	transient
)

// stream returns the channel's stream. As on NATS, channels share one if they
// name it or have one address.
func (b *Broker) stream(c *provider.Channel, stored bool) *stream {
	key := streamKey{byAddress, cmp.Or(c.Address, c.Name)}
	if !stored {
		key.kind = transient
	}
	if s := b.streams[key]; s != nil {
		return s
	}
	aliases := []streamKey{key}
	if stored && c.Address != "" {
		aliases = append(aliases, streamKey{byAddress, c.Template().Filter(".", "*")})
	}
	if stored && c.Storage.Stream != "" {
		aliases = append(aliases, streamKey{byName, c.Storage.Stream})
	}
	var s *stream
	for _, alias := range aliases {
		s = cmp.Or(s, b.streams[alias])
	}
	if s == nil {
		s = &stream{name: cmp.Or(c.Storage.Stream, key.name), stored: stored}
	}
	for _, alias := range aliases {
		b.streams[alias] = cmp.Or(b.streams[alias], s)
	}
	return s
}

// subject is an address at which the broker holds something.
type subject struct {
	records int
	last    uint64
	// groups is valid while routing is the broker's.
	groups  []*group
	routing uint64
}

func (b *Broker) subject(address string) *subject {
	at := b.subjects[address]
	if at == nil {
		at = &subject{}
		b.subjects[address] = at
	}
	if at.routing != b.routing {
		at.groups = nil
		at.routing = b.routing
		for _, g := range b.groups {
			if g.listening && matches(g.address, address) {
				at.groups = append(at.groups, g)
			}
		}
	}
	return at
}

func matches(t provider.Template, address string) bool {
	var room [8]string
	_, ok := t.Match(room[:0], address)
	return ok
}

// release ends one group's claim on r.
func (b *Broker) release(r *record) {
	r.owed--
	if r.owed == 0 && r.stream != nil {
		b.retire(r)
	}
}

// retire moves a record that no group is owed out of the unread ones, unless it
// is stored and still awaits its first reader.
func (b *Broker) retire(r *record) {
	s := r.stream
	if r.inHistory || s.stored && !r.acked {
		return
	}
	s.unread -= r.size
	if !s.stored {
		b.forget(r)
		return
	}
	r.inHistory = true
	s.read += r.size
	s.history.push(r)
	// A group that started on history keeps its own references, so this takes nothing from it.
	for s.read > b.limits.History {
		old := s.history.pop()
		old.dropped = true
		s.read -= old.size
		s.dropped++
		b.forget(old)
	}
	for len(s.log) > 0 && s.log[0].dropped {
		s.log[0] = nil
		s.log = s.log[1:]
		s.dropped--
	}
	if s.dropped > len(s.log)/2 {
		s.log = slices.DeleteFunc(s.log, func(r *record) bool { return r.dropped })
		s.dropped = 0
	}
}

func (b *Broker) forget(r *record) {
	r.subject.records--
	if r.subject.records == 0 {
		delete(b.subjects, r.Address)
	}
}
