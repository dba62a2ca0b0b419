package http

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// end is what a client and a server have in common.
type end struct {
	options Options
	signers signers
	life    providerkit.Life

	mu sync.Mutex
	// subscribers is replaced, never changed, so a copy of it needs no lock.
	subscribers []*subscriber
}

func (e *end) init(o Options) (err error) {
	e.options = o.withDefaults()
	e.life = providerkit.NewLife("http")
	e.signers, err = newSigners(o.Secrets)
	return err
}

// prepare checks a message that is about to be published, and returns its header.
func (e *end) prepare(ctx context.Context, m *provider.Outgoing) (http.Header, error) {
	if err := e.life.Usable(ctx); err != nil {
		return nil, err
	}
	return headerOf(m, e.options.MaxMessageSize)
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
	if err := e.life.Usable(ctx); err != nil {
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
