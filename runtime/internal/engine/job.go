package engine

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/linked"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// state is where an event is in its life.
type state uint8

const (
	// arrived is an event that is not in its key's queue: its key is still being
	// looked for, or it is on its way to the key's line in the broker.
	arrived state = iota
	// queued is behind an earlier event of its key.
	queued
	// ready waits for a worker.
	ready
	// running is with a worker.
	running
	// detached is with a handler that has taken over, and will give its result later.
	detached
	// lent is with another instance of the group.
	lent
	// waiting is between two attempts, or between two tries to store its dead letter.
	waiting
	// suspected was running when a process died, and waits for a solo run.
	suspected
	// finished is acked, or given back to the broker.
	finished
)

var stateNames = [...]string{"arrived", "queued", "ready", "running", "detached", "lent", "waiting", "suspected", "finished"}

func (s state) String() string { return stateNames[s] }

// transitions lists the states that may follow each one.
var transitions = [...]stateSet{
	arrived:   setOf(queued, ready, waiting, finished),
	queued:    setOf(ready, running, arrived, finished), // it runs at once in a batch with those before it
	ready:     setOf(running, lent, arrived, finished),
	running:   setOf(finished, waiting, ready, detached, suspected, queued),
	detached:  setOf(finished, waiting, ready),
	lent:      setOf(finished, waiting, ready),
	waiting:   setOf(ready, arrived, finished),
	suspected: setOf(running),
	finished:  setOf(),
}

type stateSet uint16

func setOf(states ...state) stateSet {
	var set stateSet
	for _, s := range states {
		set |= 1 << s
	}
	return set
}

// Job is a delivery that this process holds.
type Job struct {
	Delivery provider.Delivery
	// Result is set by [Handler.Attempt].
	Result Result

	state state
	// attempt is fixed when the job starts, so that its worker can read it without the lock.
	attempt int
	// step is what follows the attempt that has just ended.
	step step
	// key is empty for a job that may overtake others.
	key string
	// arrival and started are readings of the engine's counters of arrivals and of starts.
	arrival, started uint64
	nonce            uint64
	// history is nil until the job fails or is postponed.
	history *history
	watch   watch
	// staysHome says that the job was lent, and came back with no result.
	staysHome bool
	// followsSuccess says that the job before it in its key's queue succeeded.
	followsSuccess bool

	// Links are those of the list that the state has.
	linked.Links[Job]
	// behind is the next job with the same key.
	behind *Job
}

// history is what the failures of an event have shown.
type history struct {
	// failures counts the failed attempts that count against the event.
	failures int
	// refundable is the part of failures that an outage would explain.
	refundable  int
	firstFailed time.Time
	// firstStart is when the first failed attempt started, by the counter of starts.
	firstStart uint64
	// faulty says that the event fails while others succeed.
	faulty bool
	// failedInOutage says that one of its failures began or prolonged the latest pause.
	failedInOutage bool

	// firstWait is when it first had to wait, after a failure or at its handler's request.
	firstWait time.Time
	// due is the end of the current wait, which wake cuts short.
	due  time.Time
	wake func()
	// letter is set once the event is given up on, until its letter is stored.
	letter        Letter
	storeFailures int
}

// Key returns what orders the job among others, or "" if nothing does.
func (j *Job) Key() string { return j.key }

// Attempt returns the number of the attempt that is being made.
func (j *Job) Attempt() int { return j.attempt }

// failures needs the engine's lock, since an outage gives attempts back.
func (j *Job) failures() int {
	if j.history == nil {
		return 0
	}
	return j.history.failures
}

// Nonce stands in for the position of a message that has none. It is the same on each attempt.
func (j *Job) Nonce() uint64 {
	in := j.Delivery.Message()
	if j.nonce == 0 && in.Position == (provider.Position{}) {
		j.nonce = in.Nonce
		for j.nonce == 0 {
			j.nonce = rand.Uint64()
		}
	}
	return j.nonce
}

func (j *Job) moveTo(next state) {
	if transitions[j.state]&(1<<next) == 0 {
		panic(fmt.Sprintf("engine: an event that is %v cannot become %v", j.state, next))
	}
	j.state = next
	if next == running || next == lent {
		j.attempt = j.failures() + 1
	}
}

func (j *Job) ensureHistory() *history {
	if j.history == nil {
		j.history = new(history)
	}
	return j.history
}

// leaseEnded reports whether the event may be with another instance by now.
func (j *Job) leaseEnded() bool { return j.Delivery.Lease().Err() != nil }

type jobList = linked.List[Job, *Job]
