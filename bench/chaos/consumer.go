package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/bus"
)

const consumerRole = "consumer"

var errPlanned = errors.New("this failure is planned")

// consume is the service under test: generated code, with no option.
func consume([]string) error {
	url, path := flag.Arg(0), flag.Arg(1)
	ledger, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer ledger.Close()
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		child.Answer(func(string) any { return "" })
		stop()
	}()
	b, err := steps.Connect(ctx, bus.URL(url))
	if err != nil {
		return err
	}
	var met sync.Map
	first := func(number int) bool {
		_, again := met.LoadOrStore(number, true)
		return !again
	}
	return b.Run(ctx, steps.TakeStep(func(_ context.Context, e steps.StepEvent) error {
		number := int(e.Payload.Number)
		// Uneven work lets events overtake each other, and a kill find handlers running.
		time.Sleep(time.Duration(number%7) * 100 * time.Microsecond)
		switch f := fateOf(number); {
		case f == failsAlways, f == failsOnce && first(number):
			return errPlanned
		case f == panicsAlways, f == panicsOnce && first(number):
			panic(errPlanned)
		case f == refused:
			return bus.Permanent(errPlanned)
		case f == kills:
			// This entry tells the parent to start another process.
			if err := (entry{os.Getpid(), number}).appendTo(ledger); err != nil {
				return err
			}
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return entry{os.Getpid(), number}.appendTo(ledger)
	}))
}
