package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// never is a timeout that does not come.
	never = 100 * 365 * 24 * time.Hour
	// maxFilters is how many filters go in one SUBSCRIBE. AWS IoT takes no more.
	maxFilters = 8
	// firstFailureCode is the lowest reason code that means a refusal.
	firstFailureCode = 0x80
	// unansweredPings is how many pings in a row a broker may leave unanswered.
	unansweredPings = 2
)

var (
	// errNoSubscribers is a broker's answer that it took a message, and had no subscriber for it.
	errNoSubscribers = errors.New("nobody subscribes")
	// errRefused starts the error of a publish or a filter that the broker turned down.
	errRefused = errors.New("the broker refused")
	errSilent  = errors.New("the broker does not answer")
)

// wire is a Paho client of either version, on one connection.
type wire interface {
	// send queues p behind earlier sends, and keeps no reference to it.
	send(ctx context.Context, p *packet) (receipt, error)
	// subscribe returns the broker's reason code for each filter.
	subscribe(ctx context.Context, filters []filter) ([]byte, error)
	unsubscribe(ctx context.Context, filters ...string) error
	ack(id uint16, qos byte)
	ping()
	// disconnect says goodbye if the connection is live, and waits for the client to end.
	disconnect(endSession bool)
}

// receipt waits for the broker's answer to a publish.
type receipt func(context.Context) error

func noReceipt(context.Context) error { return nil }

// filter is a topic filter with its options. MQTT 3.1.1 has only qos.
type filter struct {
	topic    string
	qos      byte
	retained retainHandling
	// keepRetainFlag is MQTT 5's Retain As Published.
	keepRetainFlag bool
}

// retainHandling has MQTT 5's values.
type retainHandling byte

const (
	retainedAlways retainHandling = iota
	retainedIfNew
	retainedNever
)

// connack is what the broker granted.
type connack struct {
	// resumed says that the broker had the session.
	resumed bool
	// shares says that it has shared subscriptions. retains is false if it said that it retains nothing.
	shares, retains   bool
	maxPacket         int
	keepAliveInterval time.Duration
	sessionExpiry     uint32
}

// defaultConnack is what holds where the broker does not say otherwise.
func defaultConnack(o connectOptions, resumed bool) connack {
	return connack{resumed: resumed, retains: true, maxPacket: protocolMaxPacket, keepAliveInterval: o.keepAlive, sessionExpiry: o.sessionExpiry}
}

// connection is a connected client. Its context ends with it.
type connection struct {
	*socket
	connack
	wire wire
	// alive ends when the broker may have given the client up for its silence.
	alive *providerkit.Lease
	// unusedFilter is one that nobody subscribes to.
	unusedFilter string
}

func newConnection(s *socket, w wire, granted connack, unusedFilter string) *connection {
	c := &connection{socket: s, connack: granted, wire: w, unusedFilter: unusedFilter}
	c.alive = c.newLease(c.silenceLimit())
	if c.keepAliveInterval > 0 {
		c.keepAlive(0)
	}
	return c
}

// silenceLimit is how long the broker waits for a packet before it drops the client.
func (c *connection) silenceLimit() time.Duration {
	if c.keepAliveInterval == 0 {
		return never
	}
	return c.keepAliveInterval * 3 / 2
}

// newLease returns a lease that ends with the connection, and ends the connection if it expires.
func (c *connection) newLease(length time.Duration) *providerkit.Lease {
	lease := providerkit.NewLease(c.Context(), time.Now().Add(length))
	context.AfterFunc(lease, func() {
		if c.Context().Err() == nil {
			c.Abort(context.Cause(lease))
		}
	})
	return lease
}

// keepAlive pings the broker at intervals until the connection ends. Paho would do so too,
// but it takes a socket that is paused for a broker that does not answer.
func (c *connection) keepAlive(unanswered int) {
	time.AfterFunc(providerkit.UntilBeat(c.keepAliveInterval/2), func() {
		if c.Context().Err() != nil {
			return
		}
		if c.active.Swap(false) || c.paused() {
			unanswered = 0
		}
		if unanswered > unansweredPings {
			c.Abort(errSilent)
			return
		}
		c.alive.Renew(time.Now().Add(c.silenceLimit()))
		c.wire.ping()
		c.keepAlive(unanswered + 1)
	})
}

// close leaves the session to the broker.
func (c *connection) close(ctx context.Context) { c.disconnect(ctx, false) }

func (c *connection) disconnect(ctx context.Context, endSession bool) {
	_ = c.Within(ctx, func() error { // a missed goodbye only sets off the will
		c.wire.disconnect(endSession)
		return nil
	})
	c.Abort(provider.ErrClosed)
}

// roundTrip returns once the broker has read everything that was sent before.
func (c *connection) roundTrip(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	return c.wire.unsubscribe(ctx, c.unusedFilter)
}

func (c *connection) subscribe(ctx context.Context, filters ...filter) error {
	return inPackets(filters, func(some []filter) error {
		codes, err := c.wire.subscribe(ctx, some)
		if err != nil {
			return err
		}
		for i, code := range codes[:min(len(codes), len(some))] {
			switch f := some[i]; {
			case code >= firstFailureCode:
				return fmt.Errorf("%w the filter %s with reason 0x%02x", errRefused, f.topic, code)
			case code == 0 && f.qos > 0:
				return fmt.Errorf("the broker grants only QoS 0 for %s, which can lose messages: %w", f.topic, provider.ErrUnsupported)
			}
		}
		return nil
	})
}

func (c *connection) unsubscribe(ctx context.Context, filters ...string) error {
	return inPackets(filters, func(some []string) error { return c.wire.unsubscribe(ctx, some...) })
}

// inPackets makes a request for each packet's worth of filters, side by side, and returns the first error.
func inPackets[F any](filters []F, request func([]F) error) error {
	packets := slices.Collect(slices.Chunk(filters, maxFilters))
	errs := make([]error, len(packets))
	var requests sync.WaitGroup
	for i, some := range packets {
		requests.Go(func() { errs[i] = request(some) })
	}
	requests.Wait()
	return cmp.Or(errs...)
}

// publish sends p and waits for the answer.
func (c *connection) publish(ctx context.Context, p *packet) error {
	return accepted(c.deliver(ctx, p))
}

// deliver is publish, but returns [errNoSubscribers] where the broker says so.
func (c *connection) deliver(ctx context.Context, p *packet) error {
	wait, err := c.start(ctx, p)
	if err != nil {
		return err
	}
	return wait(ctx)
}

func accepted(err error) error {
	if errors.Is(err, errNoSubscribers) {
		return nil
	}
	return err
}

// retain stores body at topic, or with none clears the topic.
func (c *connection) retain(ctx context.Context, topic string, body []byte) error {
	return c.publish(ctx, newPacket(topic, body, true))
}

// deliverAll is deliver for each packet, in order, without waiting for each answer.
func (c *connection) deliverAll(ctx context.Context, packets []*packet) []error {
	results := make([]error, 0, len(packets))
	for some := range slices.Chunk(packets, batchWindow) {
		receipts := make([]receipt, len(some))
		for i, p := range some {
			wait, err := c.start(ctx, p)
			if err != nil {
				wait = func(context.Context) error { return err }
			}
			receipts[i] = wait
		}
		for _, wait := range receipts {
			results = append(results, wait(ctx))
		}
	}
	return results
}

// publishAll is deliverAll with the first error of [connection.publish].
func (c *connection) publishAll(ctx context.Context, packets []*packet) error {
	for _, err := range c.deliverAll(ctx, packets) {
		if accepted(err) != nil {
			return err
		}
	}
	return nil
}

// start sends p, unless a broker would cut the connection for it.
func (c *connection) start(ctx context.Context, p *packet) (receipt, error) {
	if size := p.size(); size > c.maxPacket {
		return nil, fmt.Errorf("%w: %d bytes, and the broker allows %d", provider.ErrTooLarge, size, c.maxPacket)
	}
	if p.retain && !c.retains {
		return nil, fmt.Errorf("the broker keeps no retained messages: %w", provider.ErrUnsupported)
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	if err := c.Room(ctx); err != nil {
		return nil, err
	}
	return c.wire.send(ctx, p)
}
