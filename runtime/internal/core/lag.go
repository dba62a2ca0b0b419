package core

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Lag counts the events that an operation's group has not acked, wherever that group runs.
func (b *Bus) Lag(ctx context.Context, op *model.Operation) (uint64, error) {
	inspector, _, err := b.Inspector()
	if err != nil {
		return 0, err
	}
	if op.Delivery.Group == "" || op.Channel.Spec.Transient {
		return 0, b.unsupported("the lag of a transient channel, or of no group")
	}
	spec, address, err := b.place(ctx, op.Channel, "")
	if err != nil {
		return 0, fmt.Errorf("lag of group %s: %w", op.Delivery.Group, err)
	}
	s := newSubscription(op.Delivery, spec, address, op.Channel.Messages)
	s.Bindings = op.Bindings
	return inspector.Lag(ctx, s)
}

// SetAside counts the dead letters and the waiting events of an operation's group, without reading them.
func (b *Bus) SetAside(ctx context.Context, op *model.Operation) (uint64, error) {
	counter, ok := b.provider.(provider.LetterCounter)
	if !ok {
		return 0, b.unsupported("counting dead letters without reading them")
	}
	return counter.CountLetters(ctx, &op.Channel.Spec, op.Delivery.Group)
}
