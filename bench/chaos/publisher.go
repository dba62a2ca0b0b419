package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/runtime/bus"
)

// batchSize is less than keys, so that repeating part of a batch cannot reorder a key.
const batchSize = 250

// forgery publishes any bytes as a step, as a program that does not validate would.
var forgery = func() bus.Definition[string] {
	d := bus.Define[string](bus.Def{Type: "step", Address: "chaos.steps"})
	d.Message.Payload.Append = func(dst []byte, body *string) ([]byte, error) { return append(dst, *body...), nil }
	return d
}()

// publishAll returns once the broker has accepted the events from first up to end.
// An event's id is its number, and what fails is sent again under the same id.
func publishAll(ctx context.Context, b *bus.Bus, first, end int) error {
	var numbers []int
	for number := first; number < end; number++ {
		numbers = append(numbers, number)
	}
	for {
		var err error
		if numbers, err = publish(ctx, b, numbers); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// publish tries each event once, and returns those that failed with one of their errors.
func publish(ctx context.Context, b *bus.Bus, numbers []int) (failed []int, failure error) {
	note := func(number int, err error) {
		if err != nil {
			failed, failure = append(failed, number), err
		}
	}
	publisher := steps.NewPublisher(b)
	var batch []bus.Outgoing[steps.Step, bus.None, bus.None]
	for _, number := range numbers {
		step, id := steps.Step{Key: keyOf(number), Number: int64(number)}, bus.WithID(strconv.Itoa(number))
		var err error
		switch f := fateOf(number); {
		case f == malformed:
			_, err = forgery.Publish(ctx, b, `{"key":`, id, bus.WithKey(step.Key))
		case f == invalid:
			_, err = forgery.Publish(ctx, b, fmt.Sprintf(`{"key":%q,"number":-1}`, step.Key), id, bus.WithKey(step.Key))
		case number%53 == 0:
			_, err = publisher.SendStep(ctx, step, id)
		default:
			batch = append(batch, bus.Outgoing[steps.Step, bus.None, bus.None]{Payload: step, Options: []bus.PublishOption{id}})
		}
		note(number, err)
	}
	outcomes, _ := publisher.SendStepBatch(ctx, batch) // the error sums up the outcomes
	for i, outcome := range outcomes {
		note(int(batch[i].Payload.Number), outcome.Err)
	}
	return failed, failure
}
