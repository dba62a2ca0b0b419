package jetstream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// NATS does not answer what it forbids. It sends an error for the connection as
// a whole, and this file matches that error to the call that caused it.

// permissionError says that the server refused a publish or a subscription.
type permissionError struct {
	subscribe bool
	subject   string
	// cause is the error as the client reported it.
	cause error
}

func (e *permissionError) Error() string {
	action := "publish"
	if e.subscribe {
		action = "subscribe"
	}
	return fmt.Sprintf("the NATS user has no permission to %s to %q", action, e.subject)
}

func (e *permissionError) Unwrap() error { return e.cause }

func (e *permissionError) forPublish(subject string) bool {
	return !e.subscribe && e.subject == subject
}

func (e *permissionError) forSubscribe(subject string) bool {
	return e.subscribe && e.subject == subject
}

func forbidden(err error) bool { return errors.Is(err, nats.ErrPermissionViolation) }

var violationText = regexp.MustCompile(`Violation for (Publish|Subscription) to ("(?:[^"\\]|\\.)*")`)

// parseViolation returns nil for any other error.
func parseViolation(err error) *permissionError {
	if !forbidden(err) {
		return nil
	}
	match := violationText.FindStringSubmatch(err.Error())
	if match == nil {
		return nil
	}
	subject, unquoteErr := strconv.Unquote(match[2])
	if unquoteErr != nil {
		return nil
	}
	return &permissionError{subscribe: match[1] == "Subscription", subject: subject, cause: err}
}

// violation is an entry in the connection's list of permission errors. The last
// entry is still empty. A caller takes it before it sends, and follows the list
// from there, so watching costs no lock.
type violation struct {
	// filled is closed once err and next are set.
	filled chan struct{}
	err    *permissionError
	next   *violation
}

// violations collects the permission errors of one connection.
type violations struct {
	nc   *nats.Conn
	last atomic.Pointer[violation]
	// inbox is the latest refusal of a subscription to the connection's inboxes.
	inbox atomic.Pointer[inboxRefusal]
}

// inboxRefusal holds until the client subscribes again, at its next reconnect.
type inboxRefusal struct {
	err        *permissionError
	reconnects uint64
}

// watchViolations adds to the connection's error handler. The one that it had is still called.
func watchViolations(nc *nats.Conn) *violations {
	v := &violations{nc: nc}
	v.last.Store(&violation{filled: make(chan struct{})})
	previous := nc.ErrorHandler()
	nc.SetErrorHandler(func(nc *nats.Conn, sub *nats.Subscription, err error) {
		if refused := parseViolation(err); refused != nil {
			v.add(refused)
		}
		if previous != nil {
			previous(nc, sub, err)
		}
	})
	return v
}

func (v *violations) add(err *permissionError) {
	if v.refusesInbox(err) {
		v.inbox.Store(&inboxRefusal{err: err, reconnects: v.nc.Stats().Reconnects})
	}
	next := &violation{filled: make(chan struct{})}
	entry := v.last.Swap(next)
	entry.err = err
	entry.next = next
	close(entry.filled)
}

// upcoming returns the entry that the next permission error will fill.
func (v *violations) upcoming() *violation { return v.last.Load() }

// refusesInbox reports whether err keeps answers from reaching this connection.
func (v *violations) refusesInbox(err *permissionError) bool {
	sample := v.nc.NewInbox()
	prefix := sample[:strings.LastIndexByte(sample, '.')+1]
	return err.subscribe && strings.HasPrefix(err.subject, prefix)
}

// inboxError returns why no answer can arrive, or nil.
func (v *violations) inboxError() error {
	refusal := v.inbox.Load()
	if refusal == nil || refusal.reconnects != v.nc.Stats().Reconnects {
		return nil
	}
	return refusal.err
}

// guard returns a context for a request on subject. It ends, with the permission
// error as its cause, if the server forbids the request or its answer.
func (v *violations) guard(ctx context.Context, subject string) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	entry := v.upcoming()
	if err := v.inboxError(); err != nil {
		cancel(err)
	}
	go func() {
		for ; ; entry = entry.next {
			select {
			case <-entry.filled:
			case <-ctx.Done():
				return
			}
			if entry.err.forPublish(subject) || v.refusesInbox(entry.err) {
				cancel(entry.err)
			}
		}
	}()
	return ctx, cancel
}

// checkpoint is the place in the list before calls that the server does not answer.
type checkpoint struct {
	nc        *nats.Conn
	entry     *violation
	lastError error
}

func (v *violations) checkpoint() *checkpoint {
	return &checkpoint{nc: v.nc, entry: v.upcoming(), lastError: v.nc.LastError()}
}

// refusals returns the permission errors since the checkpoint. Call it after a
// flush. The client has then read them, but its error handler may lag behind.
func (c *checkpoint) refusals() []*permissionError {
	var found []*permissionError
	var newest *permissionError
	if err := c.nc.LastError(); err != c.lastError { //nolint:errorlint // asks whether it is the very same report
		newest = parseViolation(err)
	}
	for entry := c.entry; newest != nil; entry = entry.next {
		select {
		case <-entry.filled:
		case <-time.After(time.Second):
			// The connection's owner has replaced the error handler, or blocks it.
			return append(found, newest)
		}
		found = append(found, entry.err)
		if entry.err.cause == newest.cause { //nolint:errorlint // as above
			break
		}
	}
	return found
}
