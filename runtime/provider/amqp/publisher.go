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
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

var errNacked = errors.New("a queue refused it: it is full or unavailable")

const (
	// maxChannels bounds the AMQP channels that publish at once.
	maxChannels = 128
	// window bounds the unconfirmed publishes of one channel.
	window = 1024
	// safeSize is a body size below any limit that a broker is likely to have.
	safeSize = 16 << 10
)

// publisher is the publishing connection, with its pool of channels.
type publisher struct {
	connection
	// busy has an element for each channel in use.
	busy chan struct{}
	idle chan *confirmChannel
	// declaring has an element while something is being declared.
	declaring chan struct{}
	// declared maps each *provider.Channel and route that is declared to its exchange.
	declared sync.Map
	// accepted is the largest body size known to be within the broker's limit.
	accepted atomic.Int64
	// blocked is set while an alarm keeps the broker from reading the connection.
	blocked atomic.Bool
}

// confirmChannel is a channel in confirm mode. It serves one call at a time, so
// that a refusal, which closes it, falls on the call that caused it.
type confirmChannel struct {
	ch      *amqp091.Channel
	returns chan amqp091.Return
	closed  chan *amqp091.Error
	// cause is what closed gave, once it has been read.
	cause *amqp091.Error
}

// pending is a publish that awaits its confirm.
type pending struct {
	publishing
	confirm *amqp091.DeferredConfirmation
	result  *error
}

func (c *client) newPublisher(ctx context.Context) (*publisher, error) {
	conn, err := c.connect(ctx, "publisher", 0)
	if err != nil {
		return nil, err
	}
	p := &publisher{
		connection: conn,
		busy:       make(chan struct{}, maxChannels),
		idle:       make(chan *confirmChannel, maxChannels),
		declaring:  make(chan struct{}, 1),
	}
	p.accepted.Store(safeSize)
	p.watchAlarms()
	return p, nil
}

// declareOnce runs declare unless it has succeeded for key on this connection, and returns the exchange that it gave.
func (c *client) declareOnce(ctx context.Context, p *publisher, key any, declare func(*admin) (string, error)) (string, error) {
	if exchange, done := p.declared.Load(key); done {
		return exchange.(string), nil
	}
	// One at a time, or a burst of first publishes would use up the connection's channels.
	select {
	case p.declaring <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	var exchange string
	err := providerkit.Await(ctx, func() error {
		defer func() { <-p.declaring }()
		if known, done := p.declared.Load(key); done {
			exchange = known.(string)
			return nil
		}
		return c.administer(p.connection, func(a *admin) (err error) {
			exchange, err = declare(a)
			if err == nil {
				p.declared.Store(key, exchange)
			}
			return err
		})
	})
	if err != nil {
		return "", err
	}
	return exchange, nil
}

func (p *publisher) acquire(ctx context.Context) (*confirmChannel, error) {
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case c := <-p.idle:
		return c, nil
	default:
	}
	c := &confirmChannel{returns: make(chan amqp091.Return, window), closed: make(chan *amqp091.Error, 1)}
	opened := make(chan error, 1)
	go func() { opened <- c.open(p.amqp) }()
	select {
	case err := <-opened:
		if err != nil {
			p.release(c)
			return nil, err
		}
		return c, nil
	case <-ctx.Done():
		go func() {
			<-opened //nolint:errcheck // release keeps only a channel that opened.
			p.release(c)
		}()
		return nil, ctx.Err()
	}
}

func (c *confirmChannel) open(conn *amqp091.Connection) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	c.ch = ch
	ch.NotifyReturn(c.returns)
	ch.NotifyClose(c.closed)
	return ch.Confirm(false)
}

func (p *publisher) release(c *confirmChannel) {
	if c.ch != nil && !c.ch.IsClosed() {
		p.idle <- c
	}
	<-p.busy
}

// send publishes the batch in order and sets each one's result. It returns an
// error if later messages must not be sent, lest they overtake one of these.
func (p *publisher) send(ctx context.Context, batch []pending) error {
	c, err := p.acquire(ctx)
	if err != nil {
		failAll(batch, err)
		return err
	}
	sent, err := p.write(ctx, c, batch)
	failAll(batch[sent:], err)
	if stop := p.awaitConfirms(ctx, c, batch[:sent]); stop != nil {
		return stop
	}
	return err
}

func (p *publisher) sendOne(ctx context.Context, out publishing) error {
	var result error
	_ = p.send(ctx, []pending{{publishing: out, result: &result}}) // there is no later publish to stop
	return result
}

func failAll(batch []pending, err error) {
	for i := range batch {
		*batch[i].result = err
	}
}

// write publishes up to the first error, and returns how many were sent.
func (p *publisher) write(ctx context.Context, c *confirmChannel, batch []pending) (int, error) {
	for i := range batch {
		m := &batch[i]
		if err := p.Room(ctx); err != nil {
			return i, err
		}
		confirm, err := c.ch.PublishWithDeferredConfirm(m.exchange, m.key, !m.optional, false, m.Publishing)
		if err != nil {
			return i, err
		}
		m.confirm = confirm
	}
	return len(batch), nil
}

// awaitConfirms sets the results of a batch that was sent, and releases the channel. Its error is that of send.
func (p *publisher) awaitConfirms(ctx context.Context, c *confirmChannel, batch []pending) (stop error) {
	var late []*amqp091.DeferredConfirmation
	for i := range batch {
		m := &batch[i]
		select {
		case <-m.confirm.Done():
		case <-ctx.Done():
			stop = ctx.Err()
			*m.result = providerkit.Unknown(stop)
			late = append(late, m.confirm)
			continue
		}
		switch {
		case m.confirm.Acked():
			if size := int64(len(m.Body)); size > p.accepted.Load() {
				p.accepted.Store(size)
			}
		case c.ch.IsClosed():
			*m.result = explainClose(c.closeCause(), len(m.Body), len(batch) == 1)
			if errors.Is(*m.result, provider.ErrOutcomeUnknown) {
				stop = notSent(c.closeCause())
			}
		default:
			// Other groups' queues may have stored it.
			*m.result = providerkit.Unknown(errNacked)
			stop = notSent(errNacked)
		}
	}
	c.matchReturns(batch)
	if late == nil {
		p.release(c)
		return stop
	}
	go func() {
		for _, confirm := range late {
			<-confirm.Done()
		}
		c.matchReturns(nil)
		p.release(c)
	}()
	return stop
}

func notSent(earlier error) error {
	return fmt.Errorf("not sent after an earlier failure: %w", earlier)
}

// closeCause returns why the channel, which is closed, was closed.
func (c *confirmChannel) closeCause() *amqp091.Error {
	if c.cause == nil {
		c.cause = <-c.closed
	}
	if c.cause == nil {
		c.cause = amqp091.ErrClosed
	}
	return c.cause
}

// matchReturns fails the publishes that came back. A return arrives before its confirm.
func (c *confirmChannel) matchReturns(batch []pending) {
	for len(c.returns) > 0 {
		r := <-c.returns
		for i := range batch {
			m := &batch[i]
			if m.MessageId == r.MessageId && m.key == r.RoutingKey && m.exchange == r.Exchange {
				*m.result = ErrUnroutable
			}
		}
	}
}

var sizeLimit = regexp.MustCompile(`message size \d+ is larger than (?:configured )?max size (\d+)`)

// explainClose says what the closing of its channel means for an unconfirmed message.
func explainClose(closed *amqp091.Error, size int, alone bool) error {
	if m := sizeLimit.FindStringSubmatch(closed.Reason); m != nil {
		limit, _ := strconv.Atoi(m[1])
		if size > limit {
			return fmt.Errorf("%w: %d bytes, and the broker allows %d", provider.ErrTooLarge, size, limit)
		}
	}
	if alone && channelRefusal(closed) {
		return closed
	}
	return providerkit.Unknown(closed)
}
