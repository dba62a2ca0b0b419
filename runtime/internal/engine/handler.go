package engine

import (
	"context"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Handler reads events and calls users' code.
type Handler interface {
	// Key returns a message's key if the sender put it where it costs nothing to read.
	Key(in *provider.Incoming) (key string, ok bool)
	// FindKey opens a message to find its key, which may take a request. It fails
	// only where a later try may succeed.
	FindKey(ctx context.Context, in *provider.Incoming) (string, error)
	// Attempt handles the jobs, and sets the Result of each. It sets a failure
	// first, in case users' code ends the goroutine.
	Attempt(jobs []*Job)
	// Identify reads as much of a job's event as it can, and calls no handler.
	Identify(j *Job) Event
}

// Result is the end of one attempt.
type Result struct {
	Event Event
	Err   error
	// Skipped says that no handler wanted the event.
	Skipped bool
	// Untaken says that it was skipped because only another subscription could handle it.
	Untaken bool
	// Later is set where a handler has taken over. It must call done, once, with the real result.
	Later func(done func(error))
}

// Event is the handler's view of one attempt. The engine tells it what follows, for counters and logs.
type Event interface {
	// Acked says that the event is acked.
	Acked(skipped bool)
	// Postponed says that the handler will get the event again, at its own request.
	Postponed()
	// Retried says that the attempt failed, and that another follows after wait.
	Retried(err error, wait time.Duration)
	// Refused says that the event goes back to its sender, and is not worth sending again.
	Refused(err error)
	// Redact returns err as it may be recorded.
	Redact(err error) error
	// NewLetter returns the event's dead letter.
	NewLetter(reason provider.Reason, err error, attempts int, firstFailed time.Time) Letter
}

// Letter is a dead letter on its way to being stored.
type Letter interface {
	// Store is called until it succeeds. If the broker is to keep the letter, and
	// the key's later events are to wait, Store puts place in it and returns it.
	Store(place provider.Place) (blocker *provider.DeadLetter, err error)
}
