package http

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// end is what a client and a server have in common.
type end struct {
	options Options
	signers signers
	// life ends with Close.
	life  context.Context
	close context.CancelFunc

	mu sync.Mutex
	// subscribers is replaced, never changed, so a copy of it needs no lock.
	subscribers []*subscriber
}

func (e *end) init(o Options) (err error) {
	e.options = o.withDefaults()
	e.life, e.close = context.WithCancel(context.Background())
	e.signers, err = newSigners(o.Secrets)
	return err
}

func (e *end) usable(ctx context.Context) error {
	if e.life.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

func (e *end) currentSubscribers() []*subscriber {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.subscribers
}

// subscriber is a subscription. It ignores the group: each process handles what comes to it.
type subscriber struct {
	*providerkit.Feed
	end *end
}

func (e *end) newSubscriber(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*subscriber, error) {
	if err := e.usable(ctx); err != nil {
		return nil, err
	}
	if err := providerkit.CheckStart(s.Start); err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	sub := &subscriber{Feed: providerkit.NewFeed(e.life, s, deliver), end: e}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = append(slices.Clip(e.subscribers), sub)
	return sub, nil
}

func (s *subscriber) Close(ctx context.Context) error {
	err := s.Feed.Close(ctx)
	e := s.end
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = slices.DeleteFunc(slices.Clone(e.subscribers), func(other *subscriber) bool { return other == s })
	return err
}
