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

func temporary(err error) bool {
	return hasCode(err, codeClusterIncomplete, codeClusterNotReady, codeClusterNotLeader, codeStreamOffline,
		codeConsumerOffline, codeDuplicateInFlight, codeTooManyRequests) ||
		slices.ContainsFunc([]error{
			errAgain, errUnstoredID, context.Canceled, context.DeadlineExceeded, nats.ErrDisconnected, nats.ErrConnectionReconnecting,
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
	p.lastStatus.Store(int64(p.nc.Status()))
	p.workers.Go(func() {
		defer p.nc.RemoveStatusListener(changes)
		for {
			select {
			case status := <-changes:
				p.lastStatus.Store(int64(status))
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
	if last := nats.Status(p.lastStatus.Load()); last != nats.CONNECTED {
		return last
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
		return p.disconnected()
	}
	reconnects := p.nc.Stats().Reconnects
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(link, cancel)()
	err := op(ctx)
	if err != nil && !p.connectedSince(reconnects) {
		return p.disconnected()
	}
	return err
}

// disconnected returns [nats.ErrDisconnected], with the cause where it is known.
func (p *Provider) disconnected() error {
	if p.dialer == nil {
		return nats.ErrDisconnected
	}
	cause := p.dialer.failure.Load()
	if cause == nil || *cause == nil {
		return nats.ErrDisconnected
	}
	return fmt.Errorf("%w: %s", nats.ErrDisconnected, (*cause).Error())
}

// flush returns once the server has read all that was sent.
func (p *Provider) flush(ctx context.Context) error { return p.try(ctx, p.nc.FlushWithContext) }

// quickTimeout limits requests that are on the path of a failover. One that was sent
// to a dead leader is never answered, so it is repeated early. The limit grows on a slow link.
type quickTimeout struct{ extra time.Duration }

const (
	quickTimeoutBase = 1500 * time.Millisecond
	quickTimeoutStep = 500 * time.Millisecond
)

func (q *quickTimeout) limit() time.Duration { return min(quickTimeoutBase+q.extra, attemptTimeout) }

func (q *quickTimeout) grow() { q.extra += quickTimeoutStep }

// try is [Provider.try] within the limit.
func (q *quickTimeout) try(ctx context.Context, p *Provider, op func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, q.limit())
	defer cancel()
	start := time.Now()
	err := p.try(ctx, op)
	if errors.Is(err, context.DeadlineExceeded) {
		q.grow()
	} else if err == nil {
		q.extra = 2 * time.Since(start)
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
