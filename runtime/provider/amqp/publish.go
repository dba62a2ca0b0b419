package amqp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// ErrUnroutable is wrapped by a publish that reached no queue, and so was not stored.
var ErrUnroutable = errors.New("no queue is bound to the address")

var errNacked = errors.New("a queue refused it: it is full or unavailable")

const (
	// maxLanes bounds the AMQP channels that publish at once.
	maxLanes = 128
	// window bounds the unconfirmed publishes of a lane.
	window = 1024
	// safeSize is a body size below any limit that a broker is likely to have.
	safeSize = 16 << 10
)

func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	return provider.Position{}, c.PublishBatch(ctx, []provider.Outgoing{*m})[0].Err
}

func (c *client) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	results := make([]provider.Result, len(batch))
	p, stop := c.publishers.Get(ctx)
	flights := make([]flight, 0, min(len(batch), window))
	send := func() {
		if len(flights) > 0 {
			stop = p.send(ctx, flights)
		}
		flights = flights[:0]
	}
	for i := range batch {
		f := flight{err: &results[i].Err}
		if *f.err = stop; stop != nil {
			continue
		}
		if f.parcel, *f.err = c.prepare(ctx, p, &batch[i]); *f.err != nil {
			continue
		}
		// A body over the limit closes the channel, so one that may be travels alone.
		alone := int64(len(f.Body)) > p.accepted.Load()
		if alone {
			if send(); stop != nil {
				*f.err = stop
				continue
			}
		}
		if flights = append(flights, f); alone || len(flights) == window {
			send()
		}
	}
	send()
	for i := range results {
		if err := &results[i].Err; *err != nil {
			if errors.Is(*err, ErrUnroutable) || refused(*err, amqp091.NotFound) {
				p.declared.Delete(batch[i].Channel) // it may have deleted itself
			}
			*err = fmt.Errorf("amqp: publish: %w", *err)
		}
	}
	return results
}

// prepare also declares the channel once on each connection, since a restart
// takes transient exchanges and queues with it.
func (c *client) prepare(ctx context.Context, p *publisher, m *provider.Outgoing) (parcel, error) {
	out, err := packOutgoing(m)
	if err == nil {
		err = out.check(p.amqp.Config.FrameSize)
	}
	if b := m.Channel; err == nil && !m.Reply && (isQueue(b) || amqpbinding.Of(b).Exchange.Name != "") && b.Address != "" {
		err = c.declareOnce(ctx, p, b, func(a *admin) error { return a.channel(b) })
	}
	return out, err
}

// declareOnce runs declare unless it has succeeded for key, a channel or a queue's name.
func (c *client) declareOnce(ctx context.Context, p *publisher, key any, declare func(*admin) error) error {
	if _, done := p.declared.Load(key); done {
		return nil
	}
	// One at a time, or a burst of first publishes would use up the connection's channels.
	select {
	case p.declaring <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	return providerkit.Await(ctx, func() error {
		defer func() { <-p.declaring }()
		if _, done := p.declared.Load(key); done {
			return nil
		}
		err := c.administer(p.connection, declare)
		if err == nil {
			p.declared.Store(key, nil)
		}
		return err
	})
}

// enqueue publishes out straight to q, which it first declares if create is set.
func (c *client) enqueue(ctx context.Context, q queue, create bool, out parcel) error {
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return err
	}
	out.exchange, out.key = "", q.name
	if err = out.check(p.amqp.Config.FrameSize); err == nil && create {
		err = c.declareOnce(ctx, p, q.name, func(a *admin) error { return a.queue(q) })
	}
	if err != nil {
		return err
	}
	_ = p.send(ctx, []flight{{parcel: out, err: &err}}) // there is no later flight to stop
	if errors.Is(err, ErrUnroutable) {
		p.declared.Delete(q.name)
		return fmt.Errorf("queue %s does not exist: %w", q.name, err)
	}
	return err
}

// publisher is the publishing connection.
type publisher struct {
	connection
	// busy has an element for each lane in use.
	busy, declaring chan struct{}
	idle            chan *lane
	declared        sync.Map
	// accepted is the largest body size known to be within the broker's limit.
	accepted atomic.Int64
}

// lane is a channel in confirm mode. It serves one call at a time, so that a
// refusal, which closes it, falls on the call that caused it.
type lane struct {
	ch      *amqp091.Channel
	returns chan amqp091.Return
	closed  chan *amqp091.Error
}

type flight struct {
	parcel
	confirm *amqp091.DeferredConfirmation
	err     *error
}

func (c *client) newPublisher(ctx context.Context) (*publisher, error) {
	conn, err := c.connect(ctx, "publisher", defaultHeartbeat)
	p := &publisher{connection: conn, busy: make(chan struct{}, maxLanes), declaring: make(chan struct{}, 1), idle: make(chan *lane, maxLanes)}
	p.accepted.Store(safeSize)
	return p, err
}

func (p *publisher) take(ctx context.Context) (*lane, error) {
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case l := <-p.idle:
		return l, nil
	default:
	}
	l := &lane{returns: make(chan amqp091.Return, window), closed: make(chan *amqp091.Error, 1)}
	opened := make(chan error, 1)
	go func() {
		var err error
		if l.ch, err = p.amqp.Channel(); err == nil {
			l.ch.NotifyReturn(l.returns)
			l.ch.NotifyClose(l.closed)
			err = l.ch.Confirm(false)
		}
		opened <- err
	}()
	select {
	case err := <-opened:
		if err != nil {
			p.release(l)
		}
		return l, err
	case <-ctx.Done():
		go func() {
			<-opened //nolint:errcheck // release keeps only a lane that opened.
			p.release(l)
		}()
		return nil, ctx.Err()
	}
}

func (p *publisher) release(l *lane) {
	if l.ch != nil && !l.ch.IsClosed() {
		p.idle <- l
	}
	<-p.busy
}

// send publishes the flights in order and sets each one's error. It returns an
// error if later messages must not be sent, lest they overtake one of these.
func (p *publisher) send(ctx context.Context, flights []flight) (stop error) {
	l, stop := p.take(ctx)
	if stop != nil {
		for _, f := range flights {
			*f.err = stop
		}
		return stop
	}
	sent := 0
	for i := range flights {
		f := &flights[i]
		if stop == nil {
			stop = p.Room(ctx)
		}
		if stop == nil {
			f.confirm, stop = l.ch.PublishWithDeferredConfirm(f.exchange, f.key, !f.optional, false, f.Publishing)
		}
		if *f.err = stop; stop == nil {
			sent++
		}
	}
	if err := p.settle(ctx, l, flights[:sent]); err != nil {
		stop = err
	}
	return stop
}

// settle waits for the confirms of flights, and releases the lane.
func (p *publisher) settle(ctx context.Context, l *lane, flights []flight) (stop error) {
	var late []*amqp091.DeferredConfirmation
	var closed *amqp091.Error
	for _, f := range flights {
		select {
		case <-f.confirm.Done():
		case <-ctx.Done():
			*f.err, stop, late = providerkit.Unknown(ctx.Err()), ctx.Err(), append(late, f.confirm)
			continue
		}
		switch {
		case f.confirm.Acked():
			if size := int64(len(f.Body)); size > p.accepted.Load() {
				p.accepted.Store(size)
			}
		case l.ch.IsClosed():
			if closed == nil {
				if closed = <-l.closed; closed == nil {
					closed = amqp091.ErrClosed
				}
			}
			if *f.err = explain(closed, len(f.Body), len(flights) == 1); errors.Is(*f.err, provider.ErrOutcomeUnknown) {
				stop = fmt.Errorf("not sent after an earlier failure: %w", closed)
			}
		default:
			// Other groups' queues may have stored it.
			*f.err, stop = providerkit.Unknown(errNacked), fmt.Errorf("not sent after an earlier failure: %w", errNacked)
		}
	}
	l.matchReturns(flights)
	if late == nil {
		p.release(l)
		return stop
	}
	go func() {
		for _, confirm := range late {
			<-confirm.Done()
		}
		l.matchReturns(nil)
		p.release(l)
	}()
	return stop
}

// matchReturns fails the flights that came back. A return arrives before its confirm.
func (l *lane) matchReturns(flights []flight) {
	for len(l.returns) > 0 {
		r := <-l.returns
		for _, f := range flights {
			if f.MessageId == r.MessageId && f.key == r.RoutingKey && f.exchange == r.Exchange {
				*f.err = ErrUnroutable
			}
		}
	}
}

var sizeLimit = regexp.MustCompile(`message size \d+ is larger than (?:configured )?max size (\d+)`)

// explain says what the closing of its channel means for an unconfirmed message.
func explain(closed *amqp091.Error, size int, alone bool) error {
	if m := sizeLimit.FindStringSubmatch(closed.Reason); m != nil {
		if limit, _ := strconv.Atoi(m[1]); size > limit {
			return fmt.Errorf("%w: %d bytes, and the broker allows %d", provider.ErrTooLarge, size, limit)
		}
	}
	if alone && closed.Server && closed.Recover {
		return closed
	}
	return providerkit.Unknown(closed)
}
