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

func fixture(t *testing.T, name string) []string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// What clusters hold under each format must stay readable, and stay where it is.
func TestStoredFormat(t *testing.T) {
	first := fixture(t, "stored-1.txt")
	want := progress{offset: 1200, open: true, spans: []span{{1203, 1, 0}, {1243, 0, 0}, {1244, 5, 2}}}
	if got := (commit{1200, first[0]}).progress(); !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v", got)
	}
	topics := []string{sharedDeadTopic(&provider.Channel{Address: "orders.{region}"}), replayTopic(new(provider.Channel), "billing", "orders.{region}")}
	if !slices.Equal(topics, first[1:]) {
		t.Errorf("named the topics %q", topics)
	}

	second := commit{1200, fixture(t, "stored-2.txt")[0]}
	want.topic = newTopicID(new("production"), [16]byte([]byte("0123456789abcdef")))
	if got := second.progress(); !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v", got)
	}
	if got := want.commit(maxMetadata); got != second {
		t.Errorf("wrote %+v", got)
	}
}

func TestOnlyACommitForAnEarlierTopicOfTheClusterIsDistrusted(t *testing.T) {
	current := topicID{cluster: 1, uuid: [16]byte{1}}
	stamped := func(topic topicID) string { return (&progress{topic: topic, offset: 7}).commit(maxMetadata).metadata }
	for _, c := range []struct {
		name, metadata string
		want           int64
	}{
		{"this topic", stamped(current), 7},
		{"an earlier topic", stamped(topicID{cluster: 1, uuid: [16]byte{2}}), 0},
		{"the source of a mirror", stamped(topicID{cluster: 2, uuid: [16]byte{2}}), 7},
		{"a broker with no topic ids", stamped(topicID{cluster: 1}), 7},
		{"format 1", "evgen/1 7", 7},
		{"another program", "member-1", 7},
	} {
		if got := (commit{7, c.metadata}).progressIn(current); got.offset != c.want || got.topic != current {
			t.Errorf("%s: got %+v, want offset %d", c.name, got, c.want)
		}
	}
}

func TestForeignMetadataSkipsNothing(t *testing.T) {
	for _, metadata := range []string{"", "member-1", "evgen/2 7", "evgen/2 7 1x1 5", "evgen/3 7 1x1 5", "evgen/1 6 1x1 5", "evgen/1 7 1x1 -5", "evgen/1 7 1x0 5", "evgen/1 7 1x1 5y", "evgen/1 7 1t1", "evgen/1 7 1x1 9223372036854775807"} {
		if got := (commit{7, metadata}).progress(); !reflect.DeepEqual(got, progress{offset: 7}) {
			t.Errorf("%q read as %+v", metadata, got)
		}
	}
}

func TestNoHolderSkipsAnUnackedRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := rapid.SliceOfNDistinct(rapid.Int64Range(0, 80), 1, 60, rapid.ID).Draw(t, "offsets")
		slices.Sort(log)
		limit := rapid.SampledFrom([]int{0, 60, maxMetadata}).Draw(t, "limit")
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
