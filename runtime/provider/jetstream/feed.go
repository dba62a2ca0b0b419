package jetstream

import (
	"context"
	"sync/atomic"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// feed reads one of the server's consumers, through one session after another.
type feed struct {
	*consumer
	// inspect returns the consumer's present state.
	inspect func(context.Context) (*natsjs.ConsumerInfo, error)
	ordered bool
	// replays is set where the messages are stored letters.
	replays bool
	// home and id say where a durable group's trials and replays are.
	home *companion
	id   string

	wake    chan struct{}
	starved atomic.Bool
	// leftovers holds the last session's verdicts that an outage kept from the server.
	leftovers []verdict
}

// run returns when the term ends, or after Stop once nothing is held.
func (f *feed) run(t *term) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	defer context.AfterFunc(f.fetching, cancel)()
	for f.fetching.Err() == nil && t.alive() {
		if f.replays {
			f.awaitReplays(ctx)
		}
		info, err := ask(ctx, f.p, f.inspect)
		if err == nil {
			err = f.newSession(t, info).run()
		}
		if err != nil {
			f.backOff(ctx, err, "consumer "+f.id)
		}
	}
}
