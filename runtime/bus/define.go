package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Def describes an event that is in no document.
type Def struct {
	// Type is the event's name, such as "order.created". It gives the entity type and action.
	Type string
	// Address defaults to Type. Definitions may share one, and each then skips the others' events.
	Address string
	// Key is the JSON pointer of the entity id in the payload, such as "/orderId".
	Key      string
	Category string
	Version  int
	Encrypt  bool
	// Stream names the stream, on a broker that has them.
	Stream string
	// Wrapper puts the envelope in the body.
	Wrapper Wrapper
}

// Definition is an event defined by hand, with a payload P.
type Definition[P any] struct {
	Channel *model.ChannelOf[None]
	Message *model.MessageOf[P, None]
}

// Define returns the definition of an event. Its payload goes through
// encoding/json, and is validated by P's method `Validate() error` if it has
// one, and by the bus's [Validator].
func Define[P any](def Def) Definition[P] {
	info := MessageInfo{Name: def.Type, ContentType: "application/json", Category: def.Category, Version: def.Version, Encrypt: def.Encrypt}
	info.Entity, info.Action = event.SplitType(def.Type)
	if def.Key != "" {
		info.Key = Location{In: InPayload, Path: jsonpointer.Keys("/" + strings.TrimPrefix(def.Key, "/"))}
	}
	m := &model.MessageOf[P, None]{Spec: info, Payload: reflected[P]()}
	address := cmp.Or(def.Address, def.Type)
	c := &model.ChannelOf[None]{Channel: Channel{
		Spec:     provider.Channel{Name: address, Address: address, Storage: provider.Storage{Stream: def.Stream}},
		Messages: []Message{m}, Wrapper: def.Wrapper, Open: true,
	}}
	model.NewDocument("", []*Channel{&c.Channel}, nil)
	return Definition[P]{c, m}
}

func reflected[P any]() codec.Codec[P] {
	validate := func(v *P) error {
		if v, ok := any(v).(interface{ Validate() error }); ok {
			return v.Validate()
		}
		return nil
	}
	return codec.Codec[P]{
		Decode: func(data []byte, v *P) error {
			if !json.Valid(data) {
				return &event.ValidationError{Rule: "syntax", Message: "is not JSON"}
			}
			if err := json.Unmarshal(data, v); err != nil {
				return err
			}
			return validate(v)
		},
		Append: func(dst []byte, v *P) ([]byte, error) {
			if err := validate(v); err != nil {
				return dst, err
			}
			data, err := json.Marshal(v)
			return append(dst, data...), err
		},
	}
}

// Publish publishes an event of this definition, and returns once the broker has it.
func (d Definition[P]) Publish(ctx context.Context, b *Bus, payload P, opts ...PublishOption) (Receipt, error) {
	return b.core().Publish(ctx, d.Channel, d.Message, core.Outgoing{Params: &None{}, Headers: &None{}, Payload: &payload}, opts)
}

// Subscribe returns a group's subscription to this definition.
func (d Definition[P]) Subscribe(group string, handle func(context.Context, Event[P, None, None]) error, opts ...SubscribeOption) Subscription {
	op := &Operation{Name: d.Message.Name(), Channel: &d.Channel.Channel, Delivery: Delivery{Group: group}}
	return Subscribe(op, []Handler{On(d.Channel, d.Message, handle)}, opts...)
}
