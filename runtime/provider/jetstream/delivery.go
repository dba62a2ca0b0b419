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
	records []uint64
}

var _ interface {
	provider.Deferrer
	provider.CrashCounter
} = (*delivery)(nil)

func fill(in *provider.Incoming, msg *nats.Msg, r receipt) {
	decode(&in.Message, msg)
	in.Position.Sequence, in.Time, in.Deliveries = r.sequence, time.Unix(0, int64(r.unixNano)), int(r.deliveries)
}

func (d *delivery) Message() *provider.Incoming { return &d.in }

func (d *delivery) Lease() context.Context { return d.session.lease.ctx }

func (d *delivery) Ack() {
	if d.settle(verdictAck) && len(d.records) > 0 {
		d.session.home.discard(d.records...)
	}
}

func (d *delivery) Defer(delay time.Duration) {
	d.settle(fmt.Sprintf(`%s {"delay":%d}`, verdictReturn, delay))
}

// settle queues a verdict and lets go, unless the session has given the message back.
func (d *delivery) settle(body string) bool {
	s := d.session
	s.mu.Lock()
	held := s.held[d.in.Position.Sequence] == d
	if held {
		delete(s.held, d.in.Position.Sequence)
		s.bytes -= d.size
		s.queue(verdict{d.ackSubject, body}, body != verdictAck || len(d.records) > 0)
	}
	s.mu.Unlock()
	if held && d.handed {
		s.vacate(1)
	}
	return held
}

func (d *delivery) RaiseCrashCount(ctx context.Context) (int, error) { return d.addTrials(ctx, 1) }

func (d *delivery) LowerCrashCount(ctx context.Context) error {
	_, err := d.addTrials(ctx, -1)
	return err
}

func (d *delivery) addTrials(ctx context.Context, n int) (int, error) {
	s := d.session
	if s.home == nil {
		// Without a group, nothing outlives the process.
		return 1, nil
	}
	s.flush()
	// The time tells it from a replay, or a message of an earlier stream, with the same sequence.
	subject := s.home.subject("trial", s.id, fmt.Sprint(d.in.Position.Sequence, "-", d.in.Time.UnixNano()))
	last, err := ask(ctx, s.p, func(ctx context.Context) (*natsjs.RawStreamMsg, error) {
		if err := s.p.barrier(ctx, d.ackSubject); err != nil {
			return nil, err
		}
		return s.home.read(ctx, subject)
	})
	if err != nil {
		return 0, fmt.Errorf("nats: count a trial: %w", err)
	}
	trials, _ := strconv.Atoi(string(last.Data)) // empty at first
	trials += n
	record, err := ask(ctx, s.p, func(ctx context.Context) (uint64, error) {
		return s.home.put(ctx, &nats.Msg{Subject: subject, Data: []byte(strconv.Itoa(trials))})
	})
	if err != nil {
		return 0, fmt.Errorf("nats: count a trial: %w", err)
	}
	d.records = append(d.records, record)
	return trials, nil
}
