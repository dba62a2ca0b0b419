package subject_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"pgregory.net/rapid"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

func ExamplePlan() {
	sets, faults := subject.Plan([]*provider.Channel{
		{Name: "europe", Address: "orders.eu.{action}"},
		{Name: "refunds", Address: "refunds"},
		{Name: "created", Address: "orders.{region}.created"},
		{Name: "quote", Address: "orders.us.quote", Transient: true},
	})
	for _, s := range sets {
		fmt.Println(len(s.Channels), s.Subjects)
	}
	fmt.Println(faults[0].Channel.Name, "cannot work")
	// Output:
	// 1 [refunds]
	// 2 [orders.*.*]
	// quote cannot work
}

func TestCapture(t *testing.T) {
	env := []provider.Param{{Name: "env", Enum: []string{"dev", "prod"}}}
	for address, want := range map[string]string{
		"orders.{id}":       "[orders.*]",
		"orders.v{n}.{env}": "[orders.*.*]",
		"user/signedup":     "[user/signedup]",
		"{env}.orders.{id}": "[dev.orders.* prod.orders.*]",
		"lights/{env}":      "[lights/dev lights/prod]",
		"{tenant}.orders":   "first level",
		"{env}-{id}.orders": "first level",
		"lights/{id}":       "every subject of one level",
		"orders.>":          "wildcard",
		"orders..created":   "empty level",
		"new orders":        "space",
		"$JS.API.{x}":       "reserved",
	} {
		subjects, err := subject.Capture(&provider.Channel{Address: address, Params: env})
		if got := fmt.Sprint(subjects, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestAgreesWithTheServer(t *testing.T) {
	subjects := rapid.Custom(func(t *rapid.T) string {
		levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*"}), 1, 3).Draw(t, "levels")
		return strings.Join(levels, ".") + rapid.SampledFrom([]string{"", "", ".>"}).Draw(t, "tail")
	})
	rapid.Check(t, func(t *rapid.T) {
		given := rapid.SliceOfN(subjects, 2, 6).Draw(t, "subjects")
		var merged []string
		for _, s := range given {
			if subject.Overlap(given[0], s) != server.SubjectsCollide(given[0], s) {
				t.Fatalf("the server disagrees on whether %s and %s overlap", given[0], s)
			}
			merged = subject.Add(merged, s)
		}
		for _, s := range given {
			overlaps := 0
			for _, m := range merged {
				if server.SubjectsCollide(m, s) {
					overlaps++
					if !subject.Covers(m, s) {
						t.Fatalf("%s holds only part of %s", m, s)
					}
				}
			}
			if overlaps != 1 {
				t.Fatalf("%d of %v overlap %s", overlaps, merged, s)
			}
		}
	})
}
