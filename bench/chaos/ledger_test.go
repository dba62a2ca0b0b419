package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestJudge(t *testing.T) {
	const events = 3 * keys
	type run struct {
		handled []int
		letters map[int]string
	}
	for _, c := range []struct {
		name   string
		spoil  func(*run)
		want   string
		faults int
	}{
		{"clean", func(*run) {}, "lost=0 reordered=0 duplicates=0 dead=19", 0},
		{"repeated late", func(r *run) { r.handled = append(r.handled, 0) }, "lost=0 reordered=0 duplicates=1 dead=19", 0},
		{"not handled", func(r *run) { r.handled = r.handled[1:] }, "lost=1 reordered=0 duplicates=0 dead=19", 1},
		{"overtaken", func(r *run) { r.handled = slices.Concat(r.handled[1:], r.handled[:1]) }, "lost=0 reordered=1 duplicates=0 dead=19", 1},
		{"poison dropped", func(r *run) { delete(r.letters, 7) }, "lost=1 reordered=0 duplicates=0 dead=18", 1},
		{"poison handled", func(r *run) { r.handled = append(r.handled, 17) }, "lost=0 reordered=0 duplicates=0 dead=19", 1},
		{"healthy but dead", func(r *run) { r.letters[0] = "exhausted" }, "lost=0 reordered=0 duplicates=0 dead=20", 1},
		{"wrong reason", func(r *run) { r.letters[7] = "crashed" }, "lost=0 reordered=0 duplicates=0 dead=19", 1},
		{"stray letter", func(r *run) { r.letters[-1] = "unknown" }, "lost=0 reordered=0 duplicates=0 dead=20", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := run{letters: map[int]string{}}
			for number := range events {
				if reason := fateOf(number).reason(); reason != "" {
					r.letters[number] = reason
				} else {
					r.handled = append(r.handled, number)
				}
			}
			c.spoil(&r)
			ledger, err := os.Create(filepath.Join(t.TempDir(), "ledger"))
			if err != nil {
				t.Fatal(err)
			}
			defer ledger.Close()
			for _, number := range r.handled {
				if err := (entry{1, number}).appendTo(ledger); err != nil {
					t.Fatal(err)
				}
			}
			j := newJudge(events)
			if err := j.catchUp(ledger); err != nil {
				t.Fatal(err)
			}
			if v := j.conclude(r.letters); v.String() != c.want || len(v.faults) != c.faults {
				t.Errorf("got %v with the faults %q, want %s with %d", v, v.faults, c.want, c.faults)
			}
		})
	}
}
