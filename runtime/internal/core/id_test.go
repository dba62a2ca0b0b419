package core

import (
	"testing"
	"time"

	"github.com/google/uuid"
)

func TestEventIDsOfOneInstantAreDistinctUUIDs(t *testing.T) {
	now := time.Now()
	seen := map[uuid.UUID]bool{}
	for range 10_000 {
		id, err := uuid.Parse(newEventID(now))
		if err != nil || id.Version() != 4 || id.Variant() != uuid.RFC4122 || seen[id] {
			t.Fatalf("%v: repeated: %v; %v", id, seen[id], err)
		}
		seen[id] = true
	}
}
