package mqtt

import (
	"context"
	"math"
	"slices"
	"time"
)

// ackProbeTimeout bounds the trial of a broker. One that has not passed by then gets its acks in order.
const ackProbeTimeout = 10 * time.Second

// ackQueue sends the acks of one connection.
//
// MQTT asks for them in the order of arrival. One message that is being retried then keeps all later
// ones unacked: they fill the window, and a restart repeats them. So where the broker is seen to
// take each ack by itself, acks run ahead. See [client.acksRunAhead].
type ackQueue struct {
	// lead is how far they may. It is zero for none.
	lead int
	// unacked starts with the oldest message that is not settled, and done counts those before it.
	unacked []pendingAck
	done    uint64
}

// pendingAck holds no body, since it may wait long behind a message that is being retried.
type pendingAck struct {
	id            uint16
	qos           byte
	settled, sent bool
}

// maxAckLead keeps a broker's packet ids from coming round to that of a message which is still held.
// Mosquitto would use the id again, and take the later message's ack for the held one's.
func maxAckLead(window int) int { return (math.MaxUint16 - window) / 2 }

// add returns the number by which to settle p. It counts from 1.
func (q *ackQueue) add(p *packet) uint64 {
	q.unacked = append(q.unacked, pendingAck{id: p.id, qos: p.qos})
	return q.done + uint64(len(q.unacked))
}

// settle sends the acks that may go now that a message is handled.
func (q *ackQueue) settle(number uint64, w wire) {
	place := int(number - q.done - 1)
	a := &q.unacked[place]
	a.settled = true
	// A resumed session has gaps, so the ids can be further apart than the places.
	distance := max(place, int(a.id-q.unacked[0].id))
	if a.qos == 1 && distance < q.lead {
		a.sent = true
		w.ack(a.id, a.qos)
	}
	for len(q.unacked) > 0 && q.unacked[0].settled {
		if oldest := q.unacked[0]; !oldest.sent {
			w.ack(oldest.id, oldest.qos)
		}
		q.unacked = q.unacked[1:]
		q.done++
	}
}

// acksRunAhead reports whether the broker takes acks out of order. The first call finds out.
func (c *client) acksRunAhead(ctx context.Context, name service) bool {
	c.ackProbe.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, ackProbeTimeout)
		defer cancel()
		var err error
		c.ackProbePassed, err = c.probeAcks(ctx, c.branch(syncBranch, name)+randomToken())
		if !c.ackProbePassed {
			c.config.Logger.Info("acks go in order, since the broker was not seen to take them otherwise", "cause", err)
		}
	})
	return c.ackProbePassed
}

// probeAcks acks the second of two messages in a session of its own, and reports whether the first alone comes again.
func (c *client) probeAcks(ctx context.Context, topic string) (bool, error) {
	arrivals := make(chan *packet, 8)
	o := c.connectOptions(func(p *packet) {
		select {
		case arrivals <- p:
		default:
		}
	})
	o.resume = true
	o.sessionExpiry = seconds(time.Minute)
	conn, err := c.connect(ctx, o)
	if err != nil {
		return false, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ackProbeTimeout)
		defer cancel()
		c.removeSession(ctx, conn, o.id)
	}()
	// echo publishes a body, and returns all that arrives up to and with it.
	echo := func(body string) ([]*packet, error) {
		err := conn.publish(ctx, newPacket(topic, []byte(body), false))
		var got []*packet
		for err == nil && !slices.ContainsFunc(got, func(p *packet) bool { return string(p.Body) == body }) {
			select {
			case p := <-arrivals:
				got = append(got, p)
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return got, err
	}

	if err := conn.subscribe(ctx, filter{topic: topic, qos: 1}); err != nil {
		return false, err
	}
	if _, err := echo("held"); err != nil {
		return false, err
	}
	acked, err := echo("acked")
	if err != nil {
		return false, err
	}
	conn.wire.ack(acked[len(acked)-1].id, 1)
	if err := conn.roundTrip(ctx); err != nil {
		return false, err
	}
	conn.close(ctx)

	resumed, err := c.connect(ctx, o)
	if err != nil {
		return false, err
	}
	conn = resumed
	again, err := echo("end")
	return err == nil && len(again) == 2 && string(again[0].Body) == "held", err
}
