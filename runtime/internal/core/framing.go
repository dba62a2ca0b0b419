package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/internal/dispatch"
	"github.com/evgen-dev/evgen/runtime/internal/endpoint"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// registry is a bus's schema registry. The first message with a framing opens it.
type registry struct {
	once   sync.Once
	client model.Registry
	err    error
}

// registryFor returns the registry that frames m on ch, or nil if m travels bare.
func (b *shared) registryFor(ch *model.Channel, m model.Message) (model.Registry, error) {
	if ch.Wrapper != nil {
		return nil, nil
	}
	return b.registryOf(m.Info().Framing)
}

// registryOf returns the registry that applies a framing, or nil if there is no framing or no registry.
func (b *shared) registryOf(framing model.Framing) (model.Registry, error) {
	if framing == nil {
		return nil, nil
	}
	r := &b.registry
	r.once.Do(func() { r.client, r.err = b.openRegistry(framing) })
	if r.err != nil {
		return nil, r.err
	}
	if frames, err := r.client.Frames(framing); !frames {
		return nil, err
	}
	return r.client, nil
}

func (b *shared) openRegistry(framing model.Framing) (model.Registry, error) {
	s := model.RegistrySettings{
		BindingsApply: b.caps.SchemaRegistry,
		Bindings:      b.server.Bindings,
		Credentials:   endpoint.Credentials(provider.Server{Name: "schema_registry"}, nil),
		NoCreate:      b.settings.Dial.NoCreate,
	}
	if config := b.settings.Registry; config != nil {
		return config.OpenRegistry(s)
	}
	return framing.OpenRegistry(s)
}

// frame adds the schema id to a draft that is otherwise ready.
func (d *draft) frame(ctx context.Context) error {
	registry, err := d.bus.registryFor(d.channel, d.message)
	if registry == nil {
		return err
	}
	d.wrapped, err = registry.Frame(ctx, d.message.Info().Framing, &d.Out, d.wrapped)
	return err
}

// unframe keeps the candidates that can read the schema which e was written
// with, and gives e its payload in their schema.
func (r *reader) unframe(ctx context.Context, e *RawEvent, candidates []model.Message) ([]model.Message, error) {
	if !slices.ContainsFunc(candidates, func(m model.Message) bool { return m.Info().Framing != nil }) {
		return candidates, nil
	}
	framed := *e.Wire
	framed.Body = e.Payload
	var bare, exact, adapted []model.Message
	var exactPayload, adaptedPayload []byte
	var refusal error
	for _, m := range candidates {
		read, err := r.unframeAs(ctx, m, &framed)
		switch {
		case errors.Is(err, failure.ErrRegistryUnavailable):
			return nil, fmt.Errorf("payload: %w", err)
		case errors.Is(err, model.ErrOtherMessage):
			refusal = cmp.Or(refusal, dispatch.Unlisted("payload: %w", err))
		case err != nil:
			refusal = failure.Reject(provider.ReasonMalformed, "payload: %w", err)
		case read.Bare:
			bare = append(bare, m)
		case read.Exact:
			exact = append(exact, m)
			exactPayload = read.Payload
		default:
			adapted = append(adapted, m)
			adaptedPayload = read.Payload
		}
	}
	if registry := r.bus.registry.client; registry != nil {
		e.Headers = slices.DeleteFunc(e.Headers, func(h provider.Header) bool { return registry.OwnsHeader(h.Name) })
	}
	switch {
	case len(exact) > 0:
		e.Payload = exactPayload
		e.framed = true
		return exact, nil
	case len(adapted) == 1:
		e.Payload = adaptedPayload
		e.framed = true
		return adapted, nil
	case len(adapted) > 1:
		return nil, failure.Reject(provider.ReasonAmbiguous, "its schema could be read as any of %s", dispatch.Names(adapted))
	case len(bare) > 0:
		return bare, nil
	}
	return nil, refusal
}

func (r *reader) unframeAs(ctx context.Context, m model.Message, framed *provider.Message) (model.Unframed, error) {
	registry, err := r.bus.registryFor(r.channel, m)
	if registry == nil {
		return model.Unframed{Bare: true}, err
	}
	return registry.Unframe(ctx, m.Info().Framing, &r.channel.Spec, framed)
}
