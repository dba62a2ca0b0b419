package jetstream

import (
	"context"
	"sync/atomic"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// feed reads one of the server's consumers, through one session after another.
type feed struct {
	*consumer
	// part names the feed to the monitor.
	part   string
	health partHealth
	// inspect returns the consumer's present state.
	inspect func(context.Context) (*natsjs.ConsumerInfo, error)
	timeout quickTimeout
	ordered bool
	// retries says that the server times the retries of the deliveries.
	retries bool
	// replays is set where the messages are stored letters, and gaps where they are events.
	replays *replaySource
	gaps    *gaps
	// home and id say where a durable group's crash counts and replays are.
	home *companion
	id   string

	wake    chan struct{}
	starved atomic.Bool
	// leftovers holds the last session's acks that an outage kept from the server.
	leftovers []ack
	// forbiddenAck is an ack subject on which the server refused the last session.
	forbiddenAck string
}

// run returns when ownership ends, or after Stop once nothing is held.
func (f *feed) run(ownership context.Context) {
	ctx, cancel := context.WithCancel(ownership)
	defer cancel()
	defer context.AfterFunc(f.fetching, cancel)()
	for f.fetching.Err() == nil && ownership.Err() == nil {
		if f.replays != nil {
			f.replays.awaitFirst(ctx)
		}
		info, err := f.prepare(ctx)
		if err == nil {
			err = f.newSession(ownership, info).run()
		}
		if err != nil {
			f.health.backOff(ctx, err)
		}
	}
}

// prepare returns the consumer's state, if a session could work.
func (f *feed) prepare(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	if f.forbiddenAck != "" {
		// Handlers would run again and again for messages that cannot be acked.
		err := f.p.try(ctx, func(ctx context.Context) error { return f.p.barrier(ctx, f.forbiddenAck) })
		if forbidden(err) {
			return nil, err
		}
		f.forbiddenAck = ""
	}
	info, err := f.currentInfo(ctx)
	if err != nil || f.gaps == nil {
		return info, err
	}
	return info, f.timeout.try(ctx, f.p, func(ctx context.Context) error { return f.gaps.start(ctx, info) })
}

func (f *feed) currentInfo(ctx context.Context) (info *natsjs.ConsumerInfo, err error) {
	err = f.timeout.try(ctx, f.p, func(ctx context.Context) error {
		info, err = f.inspect(ctx)
		return err
	})
	return info, err
}
