package share

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// magic starts each message. An instance ignores another version, and so stands by.
const magic = "evgen-share/1\n"

type kind string

const (
	kindCall    kind = "call"    // the holder to everyone: it could use help
	kindGoodbye kind = "goodbye" // the holder to everyone: none of its loans is running
	kindWork    kind = "work"    // the holder to a helper
	kindReport  kind = "report"  // a helper to the holder
)

// message is a line of JSON, and then the events of its loans.
type message struct {
	Kind kind   `json:"kind"`
	From string `json:"from"`
	// Session is chosen by the helper. Serial counts each side's messages in it, from 1, so that a loss is noticed.
	Session string `json:"session,omitempty"`
	Serial  uint64 `json:"serial,omitempty"`
	// Stamp is the helper's clock in a report. Work echoes the latest.
	Stamp time.Duration `json:"stamp,omitempty"`

	// Recall asks for the loans that have not started.
	Recall bool   `json:"recall,omitempty"`
	Loans  []loan `json:"loans,omitempty"`

	// Slots is how many calls the helper runs at once. It is zero while it takes no work.
	Slots   int      `json:"slots,omitempty"`
	Results []result `json:"results,omitempty"`
}

type loan struct {
	ID     uint64 `json:"id"`
	Nonce  uint64 `json:"nonce,omitempty"`
	Replay bool   `json:"replay,omitempty"`
	event  *provider.Incoming
}

// result is how a loan ended. With no field but ID set, its handler succeeded.
type result struct {
	ID       uint64 `json:"id"`
	Returned bool   `json:"returned,omitempty"`
	Skipped  bool   `json:"skipped,omitempty"`
	Failed   bool   `json:"failed,omitempty"`
	// Error holds nothing of an encrypted payload.
	Error string `json:"error,omitempty"`
	// Reason is set where no retry would help.
	Reason    provider.Reason `json:"reason,omitempty"`
	Postponed bool            `json:"postponed,omitempty"`
	Delay     time.Duration   `json:"delay,omitempty"`
}

func (m *message) encode() ([]byte, error) {
	line, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data := fmt.Appendf(nil, "%s%s\n", magic, line)
	for _, l := range m.Loans {
		data, err = waitlist.AppendEvent(data, l.event)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func decode(data []byte) (*message, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return nil, errors.New("it is of another version")
	}
	line, rest, _ := bytes.Cut(rest, []byte("\n"))
	m := new(message)
	if err := json.Unmarshal(line, m); err != nil {
		return nil, err
	}
	for i := range m.Loans {
		l := &m.Loans[i]
		event, after, err := waitlist.CutEvent(rest)
		if err != nil {
			return nil, err
		}
		event.Nonce = l.Nonce
		event.Replay = l.Replay
		l.event = &event
		rest = after
	}
	return m, nil
}

func resultOf(id uint64, r engine.Result) result {
	const maxErrorText = 1024
	if r.Err == nil {
		return result{ID: id, Skipped: r.Skipped}
	}
	text := r.Event.Redact(r.Err).Error()
	failed := result{ID: id, Failed: true, Error: text[:min(len(text), maxErrorText)], Delay: failure.LeastDelay(r.Err)}
	postponed, isPostponed := errors.AsType[*failure.Postponed](r.Err)
	switch rejection := failure.RejectionOf(r.Err); {
	case rejection != nil:
		failed.Reason = rejection.Reason
	case failure.IsPermanent(r.Err):
		failed.Reason = provider.ReasonPermanent
	case isPostponed:
		failed.Postponed = true
		failed.Delay = postponed.Delay
	}
	return failed
}

// err returns what the holder's engine takes for the handler's error.
func (r result) err() error {
	cause := &failure.Disclosed{Err: errors.New(r.Error)}
	switch {
	case r.Reason != "":
		return &failure.Rejection{Err: cause, Reason: r.Reason}
	case r.Postponed:
		return &failure.Postponed{Delay: r.Delay}
	}
	return &failure.Delayed{Err: cause, Delay: r.Delay}
}
