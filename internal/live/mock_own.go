package live

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/bus"
)

// ownEvents remembers what the mock has sent lately, to tell that from the application's events on a channel that both use.
// The zero value is ready.
type ownEvents struct {
	mu sync.Mutex
	// Each holds the names of the channels that an event was sent on. When recent is full it replaces older.
	recent, older map[fingerprint][]string
	// count is the number of events in recent.
	count int
}

// fingerprint stands for an event: by its id, or by its payload where no envelope travels.
type fingerprint struct {
	id      string
	payload [sha256.Size]byte
}

func payloadPrint(decoded any) fingerprint {
	payload, _ := decoded.(view) // a message with no payload has none
	return fingerprint{payload: sha256.Sum256(payload)}
}

// record is an interceptor. It runs before the publish, since the event may arrive before that returns.
func (o *ownEvents) record(next bus.PublishFunc) bus.PublishFunc {
	return func(ctx context.Context, p *bus.Publishing) error {
		o.add(p.Channel.Spec.Name, fingerprint{id: p.Envelope.ID}, payloadPrint(p.Payload()))
		return next(ctx, p)
	}
}

func (o *ownEvents) add(channel string, prints ...fingerprint) {
	const limit = 50_000
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.recent == nil || o.count >= limit {
		o.older = o.recent
		o.recent = map[fingerprint][]string{}
		o.count = 0
	}
	o.count++
	for _, key := range prints {
		o.recent[key] = append(o.recent[key], channel)
	}
}

// take reports whether the mock sent an event on a channel that fits, and then forgets that one.
func (o *ownEvents) take(raw *bus.RawEvent, fits func(channel string) bool) bool {
	key := fingerprint{id: raw.ID}
	if raw.ID == "" {
		key = payloadPrint(decodedOrRaw(raw))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, sent := range []map[fingerprint][]string{o.older, o.recent} {
		if i := slices.IndexFunc(sent[key], fits); i >= 0 {
			sent[key] = slices.Delete(sent[key], i, i+1)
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
