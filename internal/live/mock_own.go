package live

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// ownEvents counts what the mock has sent and will see again, to tell that from the application's events
// on a channel that both use. The zero value is ready.
type ownEvents struct {
	mu sync.Mutex
	// When recent is full it replaces older, which bounds what is kept of events that never come back.
	recent, older map[ownEvent]int
}

// ownEvent is an event as one watched channel gets it. It goes by its id, or by its payload where no envelope travels.
type ownEvent struct {
	seenOn  *Channel
	id      string
	payload [sha256.Size]byte
}

func payloadSum(decoded any) [sha256.Size]byte {
	payload, _ := decoded.(view) // a message with no payload has none
	return sha256.Sum256(payload)
}

// recordOwn is an interceptor. It runs before the publish, since the event may arrive before that returns.
func (m *Mock) recordOwn(next bus.PublishFunc) bus.PublishFunc {
	return func(ctx context.Context, p *bus.Publishing) error {
		for _, w := range m.watches {
			if m.comesBack(p, w.channel) {
				m.own.add(ownEvent{seenOn: w.channel, id: p.Envelope.ID})
				m.own.add(ownEvent{seenOn: w.channel, payload: payloadSum(p.Payload())})
			}
		}
		return next(ctx, p)
	}
}

// comesBack reports whether a reader of c gets what is being published.
func (m *Mock) comesBack(p *bus.Publishing, c *Channel) bool {
	caps := m.session.bus.Capabilities()
	topic := kafkabinding.Of(&c.Spec).Topic
	sharesTopic := caps.System == "kafka" && topic != "" && topic == kafkabinding.Of(&p.Channel.Spec).Topic
	return !caps.Directed && (sharesTopic || c.matches(p.Address))
}

func (o *ownEvents) add(e ownEvent) {
	const limit = 100_000
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.recent == nil || len(o.recent) >= limit {
		o.older = o.recent
		o.recent = map[ownEvent]int{}
	}
	o.recent[e]++
}

// take reports whether the mock sent an event that arrived on c. Each counts once, since the application may send the same.
func (o *ownEvents) take(c *Channel, raw *bus.RawEvent) bool {
	e := ownEvent{seenOn: c, id: raw.ID}
	if raw.ID == "" {
		e.payload = payloadSum(decodedOrRaw(raw))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, counts := range []map[ownEvent]int{o.older, o.recent} {
		if counts[e] > 0 {
			counts[e]--
			return true
		}
	}
	return false
}

// decodedOrRaw returns an event's payload as the publish saw it, as far as it can be read.
func decodedOrRaw(raw *bus.RawEvent) any {
	if raw.Message != nil {
		if decoded, err := raw.Message.Decode(raw.Payload); err == nil {
			return decoded
		}
	}
	return view(raw.Payload)
}
