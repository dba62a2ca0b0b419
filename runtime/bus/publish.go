package bus

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Receipt identifies a published event by its ID, which is set on a failed publish too.
// It embeds the [provider.Position] at which the broker stored the event.
type Receipt = core.Receipt

// Outgoing is one event of a batch to publish.
type Outgoing[P, H, A any] struct {
	Params  A
	Headers H
	Payload P
	// Options apply to this event, after those of the call.
	Options []PublishOption
}

// Outcome is the result of one event of a batch: its [Receipt], and an Err if it failed.
type Outcome = core.Outcome

// PublishDelete publishes a [Delete] of key on a channel, given by its generated variable.
// On MQTT it clears the retained message at the address, and key is empty.
func PublishDelete[A any](ctx context.Context, b *Bus, c *model.ChannelOf[A], params A, key string, opts ...PublishOption) (Receipt, error) {
	return b.core().PublishDelete(ctx, c, &params, key, opts)
}

// PublishRaw publishes an event whose types are not known at compile time. It
// validates the payload and the headers, and checks that the parameters fit the
// address and their enums.
func (b *Bus) PublishRaw(ctx context.Context, c *Channel, m Message, params map[string]string, headers provider.Headers, payload []byte, opts ...PublishOption) (Receipt, error) {
	return b.core().PublishRaw(ctx, c, m, params, headers, payload, opts)
}

// PublishRawBatch is [Bus.PublishRaw] for many payloads that share parameters and
// headers, sent without waiting for each. It returns their outcomes at the same indexes.
func (b *Bus) PublishRawBatch(ctx context.Context, c *Channel, m Message, params map[string]string, headers provider.Headers, payloads [][]byte, opts ...PublishOption) ([]Outcome, error) {
	return b.core().PublishRawBatch(ctx, c, m, params, headers, payloads, opts)
}

// Tap calls see after each successful publish of this bus, on the publisher's goroutine, until remove is called.
// An event in an outbox is seen by the bus whose relay sends it, when it does.
func (b *Bus) Tap(see func(ctx context.Context, e *RawEvent)) (remove func()) {
	return b.core().Tap(see)
}
