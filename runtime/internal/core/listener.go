package core

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// maxIdleListeners bounds the reply addresses that stay subscribed between requests.
const maxIdleListeners = 64

// requests holds a bus's listeners for replies.
type requests struct {
	mu        sync.Mutex
	listeners map[string]*listener
	// life ends when the bus closes.
	life context.Context
	end  context.CancelFunc
}

// listener is a subscription to one reply address.
type listener struct {
	address provider.Template
	// inbox marks the provider's own address; private, one that serves a single request.
	inbox, private bool

	// life ends with the bus. It bounds what reading a reply may ask of a schema registry.
	life context.Context

	// key and users are guarded by requests.mu.
	key   string
	users int
	// ready closes once source or err is set.
	ready  chan struct{}
	source provider.Consumer
	err    error
	turn   chan struct{}

	mu      sync.Mutex
	waiters map[string]*waiter
	count   int
}

// waiter is a request in flight.
type waiter struct {
	// tokens are the values by which a reply may refer to it.
	tokens [2]string
	// inTurn marks the one request that a reply with no token can be for.
	inTurn bool
	reader *reader
	reply  chan *provider.Incoming
}

func newRequests() *requests {
	r := &requests{listeners: map[string]*listener{}}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// acquire returns the running listener at l's address, or starts l.
func (r *requests) acquire(ctx context.Context, l *listener, subscribe func(context.Context) (provider.Consumer, error)) (*listener, error) {
	if r.life.Err() != nil {
		return nil, errClosed
	}
	l.life = r.life
	if !l.inbox {
		l.key = "at " + l.address.String()
	}
	r.mu.Lock()
	running := r.listeners[l.key]
	if running == nil || l.private {
		running = l
		l.ready = make(chan struct{})
		l.turn = make(chan struct{}, 1)
		l.waiters = map[string]*waiter{}
		if !l.private {
			r.listeners[l.key] = l
		}
	}
	running.users++
	r.mu.Unlock()
	if running == l {
		l.source, l.err = subscribe(ctx)
		close(l.ready)
	}
	var err error
	select {
	case <-running.ready:
		err = running.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		r.release(ctx, running)
		return nil, err
	}
	return running, nil
}

// release ends a use of l. The last user is the one that started it or came
// after, so l is ready by then.
func (r *requests) release(ctx context.Context, l *listener) {
	r.mu.Lock()
	l.users--
	listed := r.listeners[l.key] == l
	discard := l.users == 0 && (l.private || listed && (l.err != nil || len(r.listeners) > maxIdleListeners))
	if discard && listed {
		delete(r.listeners, l.key)
	}
	r.mu.Unlock()
	if discard && l.err == nil {
		_ = l.source.Close(ctx) // it has no group, so there is nothing to lose
	}
}

func (r *requests) close(ctx context.Context) (err error) {
	r.end()
	r.mu.Lock()
	listeners := r.listeners
	r.listeners = map[string]*listener{}
	r.mu.Unlock()
	for _, l := range listeners {
		select {
		case <-l.ready:
			if l.err == nil {
				err = errors.Join(err, l.source.Close(ctx))
			}
		case <-ctx.Done():
		}
	}
	return err
}

func (l *listener) add(w *waiter) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiters[w.tokens[0]] != nil || l.waiters[w.tokens[1]] != nil {
		return errors.New("another request with the same correlation id is waiting")
	}
	l.waiters[w.tokens[0]] = w
	l.waiters[w.tokens[1]] = w
	l.count++
	return nil
}

func (l *listener) remove(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiters, w.tokens[0])
	delete(l.waiters, w.tokens[1])
	l.count--
}

// deliver gives a message to the request that it answers. Others are for other
// requesters, or late, or no replies at all.
func (l *listener) deliver(d provider.Delivery) {
	defer d.Ack()
	in := d.Message()
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.waiters[in.CorrelationID]
	if w == nil {
		w = l.search(in)
	}
	if w == nil {
		return
	}
	// A request may share its address with its replies, and come back first.
	if err := failure.Guard(func() error { return w.reader.open(l.life, in, new(RawEvent)) }); !isSkip(err) {
		select {
		case w.reply <- in:
		default:
		}
	}
}

// search opens a message to find its token, once for each kind of request that waits.
func (l *listener) search(in *provider.Incoming) *waiter {
	tried := map[*model.Channel]bool{}
	for _, w := range l.waiters {
		if l.private {
			return w
		}
		if tried[w.reader.channel] && !w.inTurn {
			continue
		}
		tried[w.reader.channel] = true
		var e RawEvent
		_ = failure.Guard(func() error { return w.reader.open(l.life, in, &e) })
		if e.Message == nil {
			continue
		}
		at := e.Message.Info().CorrelationID
		token := cmp.Or(at.Read(e.Message, e.Headers, e.Payload), in.CorrelationID, e.CausationID)
		if found := l.waiters[token]; found != nil {
			return found
		}
		if token == "" && at.In == "" && (w.inTurn || l.count == 1) {
			return w
		}
	}
	return nil
}
