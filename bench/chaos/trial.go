package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/bus"
)

const (
	// lead is how far the publisher runs ahead: more than a consumer holds, and
	// little enough that it is still publishing when a fault comes.
	lead = 6000
	// patience ends a run that stands still. It outlasts the default attempts and ack wait.
	patience = 45 * time.Second
	// maxKills ends the patience with an event that goes on killing.
	maxKills = 50
	outage   = 300 * time.Millisecond
)

// faults is the schedule. It follows progress and not the clock, so that each
// fault meets work in flight however fast the machine is.
var faults = []struct{ kill, restart bool }{
	{kill: true}, {kill: true}, {restart: true}, {kill: true}, {kill: true, restart: true}, {kill: true}, {kill: true},
}

// trial is the run on one broker.
type trial struct {
	name   string
	server server
	events int
	random *rand.Rand

	ledger, log     *os.File
	judge           *judge
	bus             *bus.Bus
	consumers       [3]*child.Process
	kills, restarts int
	// done is the judge's count, for the publisher.
	done atomic.Int64
}

func (t *trial) run(ctx context.Context, dir string) (_ verdict, err error) {
	const flags = os.O_CREATE | os.O_RDWR | os.O_APPEND
	if t.ledger, err = os.OpenFile(filepath.Join(dir, t.name+".ledger"), flags, 0o600); err != nil {
		return verdict{}, err
	}
	defer t.ledger.Close()
	if t.log, err = os.OpenFile(filepath.Join(dir, t.name+".log"), flags, 0o600); err != nil {
		return verdict{}, err
	}
	defer t.log.Close()
	if t.bus, err = steps.Connect(ctx, bus.URL(t.server.URL()), bus.WithLogger(slog.New(slog.NewTextHandler(t.log, nil)))); err != nil {
		return verdict{}, err
	}
	defer func() { err = errors.Join(err, t.bus.Close(ctx)) }()
	t.judge = newJudge(t.events)

	err = t.torment(ctx)
	for _, c := range t.consumers {
		if c != nil {
			err = errors.Join(err, c.Stop())
		}
	}
	letters, readErr := t.letters(ctx)
	err = errors.Join(err, readErr, t.judge.catchUp(t.ledger))
	return t.judge.conclude(letters), err
}

// torment publishes, and brings on the faults, until every event is accounted for.
func (t *trial) torment(ctx context.Context) error {
	if err := t.startConsumers(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	published := make(chan error, 1)
	go func() { published <- t.publish(ctx) }()
	err := t.inflict(ctx)
	cancel()
	return errors.Join(err, <-published)
}

func (t *trial) inflict(ctx context.Context) error {
	for i, f := range faults {
		due := (i + 1) * t.events / (len(faults) + 1)
		if err := t.await(ctx, 2*time.Millisecond, func() bool { return t.judge.done >= due }); err != nil {
			return err
		}
		var err error
		if f.kill {
			// On some brokers the consumer that handled last is the only one at work.
			err = t.kill(func(pid int) bool { return pid == t.judge.lastPID || t.random.IntN(2) == 0 })
		}
		if f.restart {
			t.restarts++
			err = errors.Join(err, t.server.Restart(outage))
		}
		if err = errors.Join(err, t.startConsumers()); err != nil {
			return err
		}
		fmt.Fprintf(t.log, "%s FAULT %+v after %d events\n", time.Now().Format(time.DateTime), f, t.judge.done)
	}
	return t.await(ctx, 100*time.Millisecond, func() bool {
		if t.judge.done < t.judge.healthy {
			return false
		}
		letters, _ := t.letters(ctx) // an error shows when they are read for the verdict
		return len(letters) >= t.events-t.judge.healthy
	})
}

func (t *trial) publish(ctx context.Context) error {
	for first := 0; first < t.events; first += batchSize {
		for first > int(t.done.Load())+lead && ctx.Err() == nil {
			time.Sleep(2 * time.Millisecond)
		}
		if err := publishAll(ctx, t.bus, first, min(first+batchSize, t.events)); err != nil {
			return err
		}
	}
	return nil
}

// await follows the ledger until reached is true.
func (t *trial) await(ctx context.Context, every time.Duration, reached func() bool) error {
	for moved := time.Now(); ctx.Err() == nil; time.Sleep(every) {
		kills := t.kills
		err := errors.Join(t.judge.catchUp(t.ledger), t.kill(func(pid int) bool { return slices.Contains(t.judge.victims, pid) }), t.startConsumers())
		if err != nil || reached() {
			return err
		}
		if done := int64(t.judge.done); t.done.Swap(done) != done || t.kills > kills && kills < maxKills {
			moved = time.Now()
		} else if time.Since(moved) > patience {
			return fmt.Errorf("no event was handled for %v", patience)
		}
	}
	return context.Cause(ctx)
}

func (t *trial) kill(chosen func(pid int) bool) (err error) {
	for i, c := range t.consumers {
		if chosen(c.PID()) {
			err = errors.Join(err, c.Kill())
			t.consumers[i], t.kills = nil, t.kills+1
		}
	}
	return err
}

func (t *trial) startConsumers() (err error) {
	for i, c := range t.consumers {
		if c == nil && err == nil {
			t.consumers[i], err = child.Start(consumerRole, t.log, fmt.Sprint("-killer=", *killer), t.server.URL(), t.ledger.Name())
		}
	}
	return err
}

// letters returns the reasons of the dead letters, by the event's number.
func (t *trial) letters(ctx context.Context) (map[int]string, error) {
	list, err := t.bus.DeadLetters(bus.DeadLetterFilter{}).List(ctx)
	reasons := map[int]string{}
	for _, l := range list {
		number, err := strconv.Atoi(l.EventID)
		if err != nil {
			number = -1
		}
		reasons[number] = string(l.Reason)
	}
	return reasons, err
}
