package core

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
)

// newEventID returns a UUID of version 4. The bits come from the runtime's ChaCha8, which the system
// seeds, at a tenth of the cost of asking the system for each event. The time is mixed in, so that
// processes which were restored from one snapshot do not repeat each other's ids.
func newEventID(now time.Time) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64()^uint64(now.UnixNano()))
	id[6] = id[6]&0x0f | 0x40 // the version
	id[8] = id[8]&0x3f | 0x80 // the variant
	return id.String()
}
