package providerkit

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Life is a context that lasts until a provider is closed.
type Life struct {
	context.Context
	end    context.CancelFunc
	closed error
}

// NewLife returns the life of a provider, whose name starts the error for a call after the end.
func NewLife(name string) Life {
	ctx, end := context.WithCancel(context.Background())
	return Life{ctx, end, fmt.Errorf("%s: %w", name, provider.ErrClosed)}
}

// Usable returns why a call cannot start, or nil.
func (l Life) Usable(ctx context.Context) error {
	if l.Err() != nil {
		return l.closed
	}
	return ctx.Err()
}

// End ends the life.
func (l Life) End() { l.end() }
