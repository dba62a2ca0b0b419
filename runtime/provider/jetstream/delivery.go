package jetstream

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// delivery is a message of a stream that a session holds.
type delivery struct {
	in         provider.Incoming
	session    *session
	ackSubject string
	size       int
	handed     bool
	// records are messages of the companion that are of no use once this one is acked.
	records []record
	// crashes is the crash count that this delivery last stored.
	crashes int
}

var _ provider.CrashCounter = (*delivery)(nil)

func fill(in *provider.Incoming, msg *nats.Msg, r receipt) {
	decode(&in.Message, msg)
	in.Position.Sequence = r.sequence
	in.Time = time.Unix(0, int64(r.unixNano))
	in.Deliveries = int(r.deliveries)
}

func (d *delivery) Message() *provider.Incoming { return &d.in }

func (d *delivery) Lease() context.Context { return d.session.lease }

func (d *delivery) Ack() {
	held := d.settle(ackDone)
	if held && len(d.records) > 0 {
		d.session.home.discard(d.records...)
	}
}

// settle queues an ack and lets go, unless the session has given the message back.
func (d *delivery) settle(body string) bool {
	s := d.session
	s.mu.Lock()
	held := s.held[d.in.Position.Sequence] == d
	if held {
		delete(s.held, d.in.Position.Sequence)
		s.bytes -= d.size
		s.queue(ack{d.ackSubject, body}, body != ackDone || len(d.records) > 0)
	}
	s.mu.Unlock()
	if held && d.handed {
		s.freeSlots(1)
	}
	return held
}

func (d *delivery) RaiseCrashCount(ctx context.Context) (int, error) {
	s := d.session
	if s.home == nil {
		// Without a group, nothing outlives the process.
		return 1, nil
	}
	s.flush()
	stored, err := ask(ctx, s.p, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		if err := s.p.barrier(ctx, d.ackSubject); err != nil {
			return nil, err
		}
		return s.home.read(ctx, d.crashCountSubject())
	})
	if err != nil {
		return 0, fmt.Errorf("nats: read the event's crash count: %w", err)
	}
	crashes, _ := strconv.Atoi(string(stored.Data)) // empty at first
	if err := d.storeCrashCount(ctx, crashes+1); err != nil {
		return 0, err
	}
	return d.crashes, nil
}

func (d *delivery) LowerCrashCount(ctx context.Context) error {
	if d.crashes == 0 {
		return nil
	}
	return d.storeCrashCount(ctx, d.crashes-1)
}

func (d *delivery) crashCountSubject() string { return d.recordSubject("trial") }

// recordSubject has the message's time in it, which tells it from a replay,
// or a message of an earlier stream, with the same sequence.
func (d *delivery) recordSubject(kind string) string {
	s := d.session
	return s.home.subject(kind, s.id, fmt.Sprint(d.in.Position.Sequence, "-", d.in.Time.UnixNano()))
}

func (d *delivery) storeCrashCount(ctx context.Context, crashes int) error {
	s := d.session
	msg := &nats.Msg{Subject: d.crashCountSubject(), Data: []byte(strconv.Itoa(crashes))}
	sequence, err := ask(ctx, s.p, func(ctx context.Context) (uint64, error) { return s.home.put(ctx, msg) })
	if err != nil {
		return fmt.Errorf("nats: store the event's crash count: %w", err)
	}
	d.crashes = crashes
	d.records = append(d.records, record{msg.Subject, sequence})
	return nil
}
