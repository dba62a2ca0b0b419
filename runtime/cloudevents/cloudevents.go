// Package cloudevents converts between a bus's events and those of
// github.com/cloudevents/sdk-go, so that the SDK's transports and tools can be
// joined to a channel. The bus needs none of it to speak CloudEvents on the wire.
package cloudevents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"

	sdk "github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Handler returns a handler that gives each valid event of a subscription's channel to handle.
func Handler(handle func(context.Context, sdk.Event) error) bus.Handler {
	return bus.OnAction("", "", func(ctx context.Context, e *bus.RawEvent, _ any) error {
		converted, err := ToEvent(e)
		if err != nil {
			return bus.Permanent(err)
		}
		return handle(ctx, converted)
	})
}

// ToEvent returns a received event as the SDK's. Its data is the payload in the
// clear, also where the message is encrypted. In a typed handler, e is [bus.Received].
//
// An event that came with no envelope gets its address as its source, and
// [bus.RawEvent.StableID] as its id.
func ToEvent(e *bus.RawEvent) (sdk.Event, error) {
	known := e.Envelope
	known.Source = cmp.Or(known.Source, url.PathEscape(cmp.Or(e.Address, e.Channel.Spec.Name)))
	known.ID = e.StableID()
	body, _, err := envelope.Structured.Wrap(nil, &known, nil, "")
	out := sdk.New()
	if err == nil {
		err = json.Unmarshal(body, &out)
	}
	if err != nil {
		return out, fmt.Errorf("cloudevents: %w", err)
	}
	for _, a := range e.Attributes() {
		// A value that CloudEvents would not allow is left out.
		switch a.Name {
		case "subject":
			_ = out.Context.SetSubject(a.Value)
		case "dataschema":
			_ = out.Context.SetDataSchema(a.Value)
		default:
			_ = out.Context.SetExtension(a.Name, a.Value)
		}
	}
	out.SetDataContentType(e.Message.Info().ContentType)
	if len(e.Payload) > 0 {
		out.DataEncoded = slices.Clone(e.Payload)
		out.DataBase64 = !envelope.IsText(out.DataContentType(), e.Payload)
	}
	return out, nil
}

// attributes returns an event's optional attributes as text.
func attributes(e sdk.Event) provider.Headers {
	all := provider.Headers{{Name: "subject", Value: e.Subject()}, {Name: "dataschema", Value: e.DataSchema()}}
	for _, name := range slices.Sorted(maps.Keys(e.Extensions())) {
		text, _ := types.Format(e.Extensions()[name]) // the SDK stores only what it can format
		all = append(all, provider.Header{Name: name, Value: text})
	}
	return slices.DeleteFunc(all, func(a provider.Header) bool { return a.Value == "" })
}

// Publish publishes an event of the SDK as the message of c that has its type,
// and its version if the extension dataversion gives one. The data is validated
// as by [bus.Bus.PublishRaw], and the event keeps its id, source and time.
func Publish(ctx context.Context, b *bus.Bus, c *bus.Channel, params map[string]string, headers provider.Headers, e sdk.Event, opts ...bus.PublishOption) (bus.Receipt, error) {
	m, own, err := fromEvent(c, e)
	if err != nil {
		return bus.Receipt{}, fmt.Errorf("cloudevents: %w", err)
	}
	return b.PublishRaw(ctx, c, m, params, headers, e.Data(), append(own, opts...)...)
}

func fromEvent(c *bus.Channel, e sdk.Event) (bus.Message, []bus.PublishOption, error) {
	if err := e.Validate(); err != nil {
		return nil, nil, err
	}
	known := event.Envelope{ID: e.ID(), Source: e.Source(), Time: e.Time()}
	var opts []bus.PublishOption
	for _, a := range attributes(e) {
		if attribute, ok := event.ParseAttribute(a.Name); !ok {
			opts = append(opts, bus.WithAttribute(a.Name, a.Value))
		} else if err := known.SetAttribute(attribute, a.Value); err != nil {
			return nil, nil, err
		}
	}
	var found []bus.Message
	for _, m := range c.Messages {
		if version := m.Info().Version; m.Name() == e.Type() && (version == known.Version || version == 0 || known.Version == 0) {
			found = append(found, m)
		}
	}
	if len(found) != 1 {
		return nil, nil, fmt.Errorf("channel %s has %d messages with the type %.200q and dataversion %d, not one", c.Spec.Name, len(found), e.Type(), known.Version)
	}
	// An id is unique only within its source, and a broker drops repeats whatever their source.
	return found[0], append(opts, bus.WithEnvelope(known), bus.WithDedupID(e.Source()+" "+e.ID())), nil
}
