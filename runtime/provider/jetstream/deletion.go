package jetstream

import (
	"fmt"
	"sync"
	"time"
)

// deletionGrace is how long a stream that has vanished stays uncreated. A single server
// forgets a stream first, and removes its directory last. A stream of the same name
// that is created in between loses its files, and never answers a publish.
const deletionGrace = 2 * time.Second

var errBeingDeleted = fmt.Errorf("it may still be being deleted: %w", errAgain)

// knownStreams tells a stream that has just been deleted from one that never existed.
type knownStreams struct {
	mu sync.Mutex
	// missingSince has the streams that were seen, by name. The time is zero for one that exists.
	missingSince map[string]time.Time
}

func (k *knownStreams) saw(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.missingSince == nil {
		k.missingSince = map[string]time.Time{}
	}
	k.missingSince[name] = time.Time{}
}

// mayCreate is called for a stream that is missing. It reports whether any deletion has had time to end.
func (k *knownStreams) mayCreate(name string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	since, seen := k.missingSince[name]
	if !seen {
		return true
	}
	if since.IsZero() {
		k.missingSince[name] = time.Now()
		return false
	}
	return time.Since(since) >= deletionGrace
}
