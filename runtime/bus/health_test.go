package bus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// monitored is the memory provider, whose test plays the consumer's reports.
type monitored struct {
	*memory.Provider
	monitor provider.Monitor
}

func (m *monitored) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if s.Group != "" {
		m.monitor = s.Monitor
	}
	return m.Provider.Subscribe(ctx, s, deliver)
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAConsumerThatCannotWorkIsNotHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		p := &monitored{Provider: memory.New()}
		b := bus.New(p, bus.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		ended := make(chan error)
		go func() { ended <- b.Run(t.Context(), newShop().onCreated(nil)) }()
		synctest.Wait()

		p.monitor.Failing("connection", errDown)
		sleep(time.Second)
		logged := log.String()
		if err := b.Health(t.Context()); !errors.Is(err, errDown) || b.Status()[0].State != bus.StateFailing || logged != "" {
			t.Errorf("after a second: %v, %+v and the log %q", err, b.Status(), logged)
		}
		sleep(2 * time.Minute)
		p.monitor.Working("connection")
		check(t, b.Health(t.Context()))
		if text := log.String(); strings.Count(text, "cannot work") != 2 || strings.Count(text, "works again") != 1 {
			t.Errorf("the log is %s", text)
		}

		p.monitor.Missed(7, errors.New("retention"))
		if n := b.Metrics().Total().Counts[metrics.Missed]; n != 7 || !strings.Contains(log.String(), "count=7") {
			t.Errorf("%d missed, and the log is %s", n, &log)
		}
		p.monitor.Failed(errDown)
		if err := <-ended; !errors.Is(err, errDown) || !strings.Contains(err.Error(), `"shop.notify"`) {
			t.Errorf("Run returned %v", err)
		}
	})
}

func TestAnOutageIsReportedOnceAndIsHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		var down atomic.Bool
		down.Store(true)
		s := newShop()
		b := newBus(t, memory.New(), bus.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		ok(b.Subscribe(t.Context(), s.onCreated(func(context.Context, orderEvent) error {
			if down.Load() {
				return errDown
			}
			return nil
		})))(t)
		for _, id := range []string{"a", "b", "c"} {
			ok(s.create(t.Context(), b, order{ID: id}))(t)
		}
		sleep(time.Hour)
		check(t, b.Health(t.Context()))
		status := only(t, b.Status())
		if status.State != bus.StateOutage || !errors.Is(status.Cause, errDown) || time.Since(status.Since) != time.Hour || b.Metrics().Total().Counts[metrics.Paused] != 1 {
			t.Errorf("got %+v", status)
		}
		down.Store(false)
		sleep(time.Minute)
		counts := b.Metrics().Total().Counts
		if counts[metrics.Handled] != 3 || counts[metrics.Paused] != 0 || strings.Count(log.String(), "is paused") != 1 || strings.Count(log.String(), "\n") > 3 {
			t.Errorf("the counts are %v, and the log is %s", counts, &log)
		}
	})
}

func TestPauseByGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got list[orderEvent]
		s := newShop()
		b := newBus(t, memory.New())
		ok(b.Subscribe(t.Context(), s.onCreated(got.add)))(t)
		wantError(t, b.Pause("other"), `no subscription of the group "other"`)
		check(t, b.Pause("shop.notify"))
		ok(s.create(t.Context(), b, order{ID: "a"}))(t)
		sleep(time.Hour)
		if len(got.all()) > 0 || only(t, b.Status()).State != bus.StatePaused {
			t.Errorf("%d handled in the state %+v", len(got.all()), b.Status())
		}
		check(t, b.Resume("shop.notify"))
		sleep(0)
		got.only(t)
	})
}

func TestInstancesShareAKeyedGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop()
		broker := memory.NewBroker(memory.Limits{})
		publisher := newBus(t, broker.Connect())
		check(t, publisher.Prepare(t.Context(), s.document))
		const events = 11_000
		for i := range events {
			ok(s.create(t.Context(), publisher, order{ID: fmt.Sprint(i % 500)}, bus.WithID(fmt.Sprint(i))))(t)
		}
		var handled atomic.Int64
		rateWithOneMore := func() int64 {
			ok(newBus(t, broker.Connect()).Subscribe(t.Context(), s.onCreated(func(context.Context, orderEvent) error {
				time.Sleep(20 * time.Millisecond)
				handled.Add(1)
				return nil
			})))(t)
			sleep(time.Second)
			before := handled.Load()
			sleep(time.Second)
			return handled.Load() - before
		}
		one, two, three := rateWithOneMore(), rateWithOneMore(), rateWithOneMore()
		sleep(time.Minute)
		if one != 800 || two < 1550 || three < 2300 || handled.Load() != events {
			t.Errorf("%d, %d and %d a second, and %d calls in all", one, two, three, handled.Load())
		}
	})
}
