package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// The ledger is a file that every consumer appends to. An entry is one write, so
// it survives SIGKILL whole, and the file's order is the order of the handlings.

const entrySize = 8

// entry says that a process handled an event with success.
type entry struct{ pid, number int }

func (e entry) appendTo(ledger *os.File) error {
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, entrySize), uint32(e.pid))
	_, err := ledger.Write(binary.LittleEndian.AppendUint32(data, uint32(e.number)))
	return err
}

// judge follows a ledger. It uses nothing of the code under test.
type judge struct {
	offset  int64
	handled []bool
	// newest is each key's highest number so far.
	newest [keys]int
	// healthy counts the events that must be handled, and done those that are.
	healthy, done int
	// lastPID is the process that wrote last.
	lastPID int
	// victims are the processes that an event has killed.
	victims []int
	verdict verdict
}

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
	v.lost, v.reordered = v.lost+other.lost, v.reordered+other.reordered
	v.duplicates, v.dead = v.duplicates+other.duplicates, v.dead+other.dead
	v.faults = append(v.faults, other.faults...)
}

func (v *verdict) fault(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

func newJudge(events int) *judge {
	j := &judge{handled: make([]bool, events)}
	for number := range events {
		if fateOf(number).reason() == "" {
			j.healthy++
		}
	}
	return j
}

// catchUp takes in the entries that were written since the last call.
func (j *judge) catchUp(ledger io.ReaderAt) error {
	var buffer [4096 * entrySize]byte
	for {
		n, err := ledger.ReadAt(buffer[:], j.offset)
		for data := buffer[:n]; len(data) >= entrySize; data = data[entrySize:] {
			j.take(entry{int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))})
			j.offset += entrySize
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (j *judge) take(e entry) {
	j.lastPID = e.pid
	newest := &j.newest[e.number%keys]
	switch {
	case fateOf(e.number) == kills:
		j.victims = append(j.victims, e.pid)
	case e.number >= len(j.handled) || fateOf(e.number).reason() != "":
		j.verdict.fault("event %d was handled, and is no healthy event", e.number)
	case j.handled[e.number]:
		j.verdict.duplicates++
	default:
		if e.number < *newest {
			j.verdict.reordered++
			j.verdict.fault("event %d was first handled after event %d of the same key", e.number, *newest)
		}
		j.handled[e.number], j.done, *newest = true, j.done+1, max(*newest, e.number)
	}
}

// conclude compares the dead letters, given as reasons by number, with the poison events.
func (j *judge) conclude(letters map[int]string) verdict {
	v := j.verdict
	v.dead = len(letters)
	for number, reason := range letters {
		if number < 0 || number >= len(j.handled) {
			v.fault("a dead letter (%s) is of no published event", reason)
		}
	}
	for number, handled := range j.handled {
		want := fateOf(number).reason()
		switch reason, dead := letters[number]; {
		case dead && want == "":
			v.fault("event %d is healthy, and is a dead letter (%s)", number, reason)
		case dead && reason != want:
			v.fault("event %d is a dead letter as %s, and should be as %s", number, reason, want)
		case !dead && !handled:
			v.lost++
			v.fault("event %d is neither handled nor a dead letter", number)
		}
	}
	return v
}
