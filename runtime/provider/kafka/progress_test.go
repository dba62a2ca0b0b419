package kafka

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// What clusters hold under format 1 must stay readable, and stay where it is.
func TestStoredFormat(t *testing.T) {
	data, err := os.ReadFile("testdata/stored-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	want := progress{offset: 1200, open: true, spans: []span{{1203, 1, 0}, {1243, 0, 0}, {1244, 5, 2}}}
	if got := (commit{1200, lines[0]}).progress(); !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v", got)
	}
	written := []string{want.commit(maxMetadata).metadata, sharedDeadTopic(&provider.Channel{Address: "orders.{region}"}), replayTopic(new(provider.Channel), "billing", "orders.{region}")}
	if !slices.Equal(written, lines) {
		t.Errorf("wrote %q", written)
	}
}

func TestForeignMetadataSkipsNothing(t *testing.T) {
	for _, metadata := range []string{"", "member-1", "evgen/2 7 1x1 5", "evgen/1 6 1x1 5", "evgen/1 7 1x1 -5", "evgen/1 7 1x0 5", "evgen/1 7 1x1 5y", "evgen/1 7 1t1", "evgen/1 7 1x1 9223372036854775807"} {
		if got := (commit{7, metadata}).progress(); !reflect.DeepEqual(got, progress{offset: 7}) {
			t.Errorf("%q read as %+v", metadata, got)
		}
	}
}

func TestNoHolderSkipsAnUnackedRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := rapid.SliceOfNDistinct(rapid.Int64Range(0, 80), 1, 60, rapid.ID).Draw(t, "offsets")
		slices.Sort(log)
		limit := rapid.SampledFrom([]int{0, 30, maxMetadata}).Draw(t, "limit")
		acked, stored := map[int64]bool{}, commit{}
		for range 4 {
			s := &consumer{partitions: map[partitionID]*partition{}}
			p := s.take(partitionID{}, stored.progress())
			for _, offset := range log[:rapid.IntRange(0, len(log)).Draw(t, "fetched")] {
				left, known := span{}, true
				if offset >= stored.offset {
					left, known = p.pass(offset)
				}
				skipped := known && left.deliveries == 0
				if skipped && !acked[offset] || !skipped && acked[offset] && limit == maxMetadata {
					t.Fatalf("offset %d: skipped %v, acked %v, after %+v", offset, skipped, acked[offset], stored)
				}
				if !skipped {
					d := &delivery{offset: offset, deliveries: left.deliveries + 1}
					if p.link(d); rapid.Bool().Draw(t, "ack") {
						d.Ack()
						acked[offset] = true
					}
				}
			}
			progress := p.progress()
			stored = progress.commit(limit)
			p.release()
		}
	})
}
