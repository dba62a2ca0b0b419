package provider

import (
	"errors"
	"fmt"
)

var (
	// ErrUnsupported is wrapped where a provider cannot give what was asked.
	ErrUnsupported = errors.ErrUnsupported
	// ErrOutcomeUnknown is wrapped by a publish that may or may not be stored.
	// Publishing again with the same id is safe.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrTooLarge is wrapped by a publish that passes the broker's size limit.
	ErrTooLarge = errors.New("message too large")
	// ErrRefused is wrapped by a publish that its receiver has refused for good.
	ErrRefused = errors.New("refused")
	// ErrNoCreate is wrapped where a channel's stream, topic, exchange or queue is
	// missing, and [Config.NoCreate] forbids creating it.
	ErrNoCreate = errors.New("creation is turned off")
	// ErrClosed is wrapped by calls after Close.
	ErrClosed = errors.New("closed")
)

// ConflictError reports a publish that was refused because its [Expect] did not hold.
type ConflictError struct {
	Expect Expect
	// Actual is the last stored sequence, where the broker says.
	Actual uint64
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("conflict: expected last sequence %d, found %d", e.Expect.Sequence, e.Actual)
}
