package peers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/peers/testdata/bare"
)

// crossing is the value that evgen and each peer write, as the generated type gives it to encoding/json.
const crossing = `{"id":"123e4567-e89b-12d3-a456-426614174000","fare":"-1999/100","day":"1969-12-31T00:00:00Z","opens":23400250000000,` +
	`"departs":"2026-03-04T12:00:00.005Z","arrives":"2026-03-04T14:15:00.125Z","deck":"LOWER","note":"世界","stops":["Åbo","Kiel"]}`

func parse[T any](text string) (v T) {
	check(json.Unmarshal([]byte(text), &v))
	return v
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }

func TestJava(t *testing.T) {
	b := connect(t, bare.Connect, bare.ServerKafka.At(kafka.URL()))
	events := listen(t, b, bare.OnCrossing)
	const asJava = "123e4567-e89b-12d3-a456-426614174000 -19.99 1969-12-31 06:30:00.250 2026-03-04T12:00:00.005Z 2026-03-04T14:15:00.125 LOWER 世界 [Åbo, Kiel]"
	var want []string
	for i := range 40 {
		key := bare.Route{Port: strings.Repeat("é", 1+i%5), Number: int64(i * i)}
		must(bare.NewPublisher(b).SendCrossing(t.Context(), key, bare.CrossingHeaders{Vessel: "Møn", Attempt: 1}, parse[bare.Crossing](crossing)))
		want = append(want, fmt.Sprintf("%s %d | Møn | 1 | crossing | %s", key.Port, key.Number, asJava))
	}
	got := run(t, "java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", filepath.Join(home, "libs/*"),
		"Peer.java", strings.Join(kafka.Hosts(), ","), "java.crossings", fmt.Sprint(len(want)))
	equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))

	partitions := map[string]map[bare.Route]int32{"Møn 1": {}, "Ærø 2": {}}
	for range 2 * len(want) {
		e := events.next(t)
		equal(t, asJSON(e.Payload), crossing)
		partitions[fmt.Sprint(e.Headers.Vessel, " ", e.Headers.Attempt)][must(bare.CrossingKeyOf(e))] = e.Position.Partition
	}
	equal(t, partitions["Ærø 2"], partitions["Møn 1"])
	equal(t, len(slices.Compact(slices.Sorted(maps.Values(partitions["Ærø 2"])))), 7)
}
