package bustest

import (
	"context"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// FailNextPublish makes the broker answer the next publish on a channel of the kit's documents with err.
// Each call fails one more. [Kit.Deliver] is not affected.
func (k *Kit) FailNextPublish(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.failures = append(k.failures, err)
}

// failingProvider is the kit's provider as its bus sees it.
type failingProvider struct {
	*memory.Provider
	kit *Kit
}

func (p failingProvider) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	if ctx.Value(deliveredKey{}) == nil {
		if err := p.kit.nextFailure(m.Channel); err != nil {
			return provider.Position{}, err
		}
	}
	return p.Provider.Publish(ctx, m)
}

func (k *Kit) nextFailure(channel *provider.Channel) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	isIt := func(c *bus.Channel) bool { return channel != nil && c.Spec.Name == channel.Name }
	if len(k.failures) == 0 || !slices.ContainsFunc(k.channels, isIt) {
		return nil
	}
	err := k.failures[0]
	k.failures = k.failures[1:]
	return err
}
