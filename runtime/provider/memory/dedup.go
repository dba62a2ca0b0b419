package memory

import "time"

const (
	// dedupWindow is JetStream's default.
	dedupWindow = 2 * time.Minute
	// dedupIDs is how many of a stream's latest ids are sure to be remembered.
	dedupIDs = 1 << 15
)

// dedup remembers recent ids in two generations, so that forgetting is one clear.
type dedup struct{ young, old map[identity]sighting }

// identity scopes an id to its address, as on NATS.
type identity struct{ id, address string }

type sighting struct {
	sequence uint64
	unixNano int64
}

func (d *dedup) find(id identity, now time.Time) (sequence uint64, ok bool) {
	s, ok := d.young[id]
	if !ok {
		s, ok = d.old[id]
	}
	return s.sequence, ok && now.UnixNano()-s.unixNano < int64(dedupWindow)
}

func (d *dedup) add(id identity, sequence uint64, now time.Time) {
	if len(d.young) >= dedupIDs {
		clear(d.old)
		d.young, d.old = d.old, d.young
	}
	if d.young == nil {
		d.young = map[identity]sighting{}
	}
	d.young[id] = sighting{sequence, now.UnixNano()}
}
