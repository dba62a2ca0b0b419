package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// letters has the reason of each dead letter, by its event's number.
type letters map[int]provider.Reason

// verdict is the outcome of a run.
type verdict struct {
	lost, reordered, duplicates, dead int
	// faults describes each broken promise.
	faults []string
}

func (v verdict) String() string {
	return fmt.Sprintf("lost=%d reordered=%d duplicates=%d dead=%d", v.lost, v.reordered, v.duplicates, v.dead)
}

func (v *verdict) add(other verdict) {
	v.lost += other.lost
	v.reordered += other.reordered
	v.duplicates += other.duplicates
	v.dead += other.dead
	v.faults = append(v.faults, other.faults...)
}

func (v *verdict) fault(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

// judge checks what every scenario promises: each confirmed event is handled, or is
// poison and a dead letter, and each key's first handlings are in publish order.
// stored is the letters that are still in the broker.
func (l *ledger) judge(stored letters) verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catchUp()
	dead := maps.Clone(l.purged)
	maps.Copy(dead, stored)
	v := verdict{dead: len(dead)}
	l.judgeHandlings(&v)
	l.judgeOutcomes(&v, dead)
	return v
}

func (l *ledger) judgeHandlings(v *verdict) {
	newest := map[string]int{}
	for _, e := range l.entries {
		switch {
		case e.Action != handled:
		case l.confirmed[e.Number].isPoison():
			v.fault("event %d is poison, and was handled", e.Number)
		case e.repeat:
			v.duplicates++
		case e.Key != "" && e.Number < newest[e.Key]:
			v.reordered++
			v.fault("event %d was first handled after event %d of the same key, by worker %d", e.Number, newest[e.Key], e.Worker)
		default:
			newest[e.Key] = e.Number
		}
	}
}

func (l *ledger) judgeOutcomes(v *verdict, dead letters) {
	for number, reason := range dead {
		if _, ok := l.confirmed[number]; !ok {
			v.fault("a dead letter (%s) is of no confirmed event", reason)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(l.confirmed)) {
		want := poisonReasons[l.confirmed[number]]
		switch reason, isDead := dead[number]; {
		case isDead && want == "":
			v.fault("event %d is healthy, and is a dead letter (%s)", number, reason)
		case isDead && reason != want:
			v.fault("event %d is a dead letter as %s, and should be as %s", number, reason, want)
		case !isDead && !l.handled[number]:
			v.lost++
			v.fault("event %d is neither handled nor a dead letter", number)
		}
	}
}
