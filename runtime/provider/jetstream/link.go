package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// attemptTimeout is the silence after which a request is taken for lost.
	attemptTimeout = 5 * time.Second
	// patience ends the retries of a call whose context has no earlier deadline.
	// It is below the two minutes for which a stream remembers message ids.
	patience   = time.Minute
	retryPause = 100 * time.Millisecond
)

var (
	errClosed = fmt.Errorf("nats: %w", provider.ErrClosed)
	// errAgain marks a race that the next try will not meet.
	errAgain = errors.New("changed by another client")
)

// Error codes of the server that nats.go has no name for.
const (
	codeClusterIncomplete natsjs.ErrorCode = 10004
	codeClusterNotReady   natsjs.ErrorCode = 10008
	codeClusterNotLeader  natsjs.ErrorCode = 10009
	codeSubjectOverlap    natsjs.ErrorCode = 10065
	codeHeaderTooLarge    natsjs.ErrorCode = 10097
	codeStreamOffline     natsjs.ErrorCode = 10118
	codeConsumerOffline   natsjs.ErrorCode = 10119
	codeAckPendingLimit   natsjs.ErrorCode = 10121
	codeDuplicateInFlight natsjs.ErrorCode = 10158
	codeTooManyRequests   natsjs.ErrorCode = 10167
)

func hasCode(err error, codes ...natsjs.ErrorCode) bool {
	api, ok := errors.AsType[*natsjs.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

func isConflict(err error) bool {
	return hasCode(err, natsjs.JSErrCodeStreamWrongLastSequence, natsjs.JSErrCodeStreamWrongLastSequenceConstant)
}

func temporary(err error) bool {
	return hasCode(err, codeClusterIncomplete, codeClusterNotReady, codeClusterNotLeader, codeStreamOffline,
		codeConsumerOffline, codeDuplicateInFlight, codeTooManyRequests) ||
		slices.ContainsFunc([]error{
			errAgain, context.Canceled, context.DeadlineExceeded, nats.ErrDisconnected, nats.ErrConnectionReconnecting,
			nats.ErrReconnectBufExceeded, natsjs.ErrNoStreamResponse,
		}, func(e error) bool { return errors.Is(err, e) })
}

// link returns a context that ends when the connection next drops or returns.
func (p *Provider) link() context.Context { return *p.current.Load() }

func (p *Provider) watchLink() {
	changes := p.nc.StatusChanged()
	renew := func() context.CancelFunc {
		ctx, cancel := context.WithCancel(p.life)
		p.current.Store(&ctx)
		return cancel
	}
	endLink := renew()
	p.heard.Store(int64(p.nc.Status()))
	p.workers.Go(func() {
		defer p.nc.RemoveStatusListener(changes)
		for {
			select {
			case status := <-changes:
				p.heard.Store(int64(status))
				endOld := endLink
				endLink = renew()
				endOld()
			case <-p.life.Done():
				return
			}
		}
	})
}

// status does not ask a connection that is down, which keeps its lock for as long as it dials.
func (p *Provider) status() nats.Status {
	if heard := nats.Status(p.heard.Load()); heard != nats.CONNECTED {
		return heard
	}
	return p.nc.Status()
}

func (p *Provider) usable(ctx context.Context) error {
	if p.life.Err() != nil || p.status() == nats.CLOSED {
		return errClosed
	}
	return ctx.Err()
}

// try runs op once, and ends it early if the connection that would answer is gone.
func (p *Provider) try(ctx context.Context, op func(context.Context) error) error {
	link := p.link()
	if p.status() != nats.CONNECTED {
		return nats.ErrDisconnected
	}
	reconnects := p.nc.Stats().Reconnects
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(link, cancel)()
	err := op(ctx)
	if err != nil && !p.connectedSince(reconnects) {
		return nats.ErrDisconnected
	}
	return err
}

func (p *Provider) connectedSince(reconnects uint64) bool {
	return p.status() == nats.CONNECTED && p.nc.Stats().Reconnects == reconnects
}

// retry runs op, which must be safe to repeat, until it succeeds or fails for good.
func (p *Provider) retry(ctx context.Context, op func(context.Context) error) error {
	if err := p.usable(ctx); err != nil {
		return err
	}
	for start := time.Now(); ; {
		err := p.try(ctx, op)
		if !temporary(err) || time.Since(start) > patience {
			return err
		}
		p.pause(ctx, retryPause)
		if end := p.usable(ctx); end != nil {
			return errors.Join(end, err)
		}
	}
}

// ask is retry for an operation with a result.
func ask[T any](ctx context.Context, p *Provider, op func(context.Context) (T, error)) (result T, err error) {
	err = p.retry(ctx, func(ctx context.Context) (err error) {
		result, err = op(ctx)
		return err
	})
	return result, err
}

// pause waits for d, or less if ctx ends or the connection changes.
func (p *Provider) pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.link().Done():
	case <-ctx.Done():
	}
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
