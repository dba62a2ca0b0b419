package bustest

import (
	"context"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/metrics"
)

// relay is an outbox's. The kit knows it by its methods, and so does not link that package.
type relay interface {
	Busy(ctx context.Context) (bool, error)
	NextDue(ctx context.Context, limit time.Duration) (time.Duration, error)
	Skip(ctx context.Context, d time.Duration) error
}

func (k *Kit) relays() []relay {
	var relays []relay
	for _, task := range (*core.Bus)(k.Bus).Tasks() {
		if r, ok := task.(relay); ok {
			relays = append(relays, r)
		}
	}
	return relays
}

// Advance lets d pass for delayed events, and waits as [Kit.Wait] does. They are sent in the order of their times,
// those that handlers delay on the way included. It needs a running relay, and does not move [time.Now].
func (k *Kit) Advance(d time.Duration) {
	k.t.Helper()
	relays := k.relays()
	if len(relays) == 0 {
		k.t.Fatalf("bustest: no relay runs, so no delayed event would be sent: call Start(box.Relay()) first")
	}
	k.Wait()
	for d > 0 {
		step := d
		for _, r := range relays {
			var err error
			step, err = r.NextDue(k.t.Context(), step)
			k.must(err)
		}
		for _, r := range relays {
			k.must(r.Skip(k.t.Context(), step))
		}
		k.Wait()
		d -= max(step, time.Millisecond)
	}
}

// waitIdle returns once the handlers and the relays have nothing to do, at the same time.
func (k *Kit) waitIdle(ctx context.Context) error {
	relays := k.relays()
	for {
		before := k.countPublished()
		if err := k.provider.Broker().WaitIdle(ctx); err != nil || len(relays) == 0 {
			return err
		}
		busy := false
		for _, r := range relays {
			has, err := r.Busy(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			k.must(err)
			busy = busy || has
		}
		if !busy && k.countPublished() == before {
			return nil
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (k *Kit) countPublished() int64 { return k.Bus.Metrics().Total().Counts[metrics.Published] }
