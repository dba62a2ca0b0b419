package site

import (
	"context"
	"errors"
	"log/slog"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// recorder is a provider that keeps the last message, and fails so that a request waits for no reply.
type recorder struct {
	capabilities provider.Capabilities
	bus          *bus.Bus
	last         provider.Outgoing
}

var errRecorded = errors.New("the message was recorded")

func newRecorder(capabilities provider.Capabilities) *recorder {
	r := &recorder{capabilities: capabilities}
	var p provider.Provider = r
	if !capabilities.Directed || capabilities.Exchanges {
		p = recorderWithInbox{r}
	}
	r.bus = bus.New(p, bus.WithKeys(standInKeys{}), bus.WithLogger(slog.New(slog.DiscardHandler)))
	return r
}

func (r *recorder) Capabilities() provider.Capabilities { return r.capabilities }

func (r *recorder) Publish(_ context.Context, m *provider.Outgoing) (provider.Position, error) {
	r.last = *m
	r.last.Message = m.Clone()
	return provider.Position{}, errRecorded
}

func (r *recorder) Subscribe(context.Context, provider.Subscription, func(provider.Delivery)) (provider.Consumer, error) {
	return idleConsumer{}, nil
}

func (r *recorder) Close(context.Context) error { return nil }

type recorderWithInbox struct{ *recorder }

func (recorderWithInbox) Inbox(context.Context, func(provider.Delivery)) (string, provider.Consumer, error) {
	return replyAddress, idleConsumer{}, nil
}

type idleConsumer struct{}

func (idleConsumer) Stop() {}

func (idleConsumer) Close(context.Context) error { return nil }

// standInKeys keeps the site the same from run to run, which real encryption would not.
type standInKeys struct{}

func (standInKeys) Seal(dst, _ []byte, _, _ string) ([]byte, error) {
	return append(dst, ciphertext...), nil
}

func (standInKeys) Sealed([]byte) bool { return false }

func (standInKeys) Open([]byte) ([]byte, string, string, error) {
	return nil, "", "", errors.ErrUnsupported
}
