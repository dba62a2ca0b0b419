package bus

import (
	"cmp"
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Answer is a reply to send. The zero value sends none.
type Answer struct {
	message Message
	encode  func(*draft) error
}

// NewAnswer returns a reply of the message m.
func NewAnswer[P, H any](m *MessageOf[P, H], headers H, payload P) Answer {
	return Answer{m, func(d *draft) error { return encodeMessage(d, m, &headers, &payload) }}
}

// OnRequest returns the handler of a request. The request is acked once its
// answer is sent.
func OnRequest[P, H, A any](c *ChannelOf[A], m *MessageOf[P, H], reply *Reply, handle func(context.Context, Event[P, H, A]) (Answer, error)) Handler {
	h := On(c, m, func(ctx context.Context, e Event[P, H, A]) error {
		answer, err := handle(ctx, e)
		if err != nil || answer.message == nil {
			return err
		}
		return reply.send(ctx, Received(ctx), answer)
	})
	h.answers = true
	return h
}

// send answers a request at the address that it names, or else on the reply channel.
func (r *Reply) send(ctx context.Context, request *RawEvent, answer Answer) error {
	d := request.bus.newDraft(ctx, r.Channel, answer.message, nil)
	defer d.release()
	wire := request.Wire
	d.token = cmp.Or(request.Message.Info().CorrelationID.read(request.Message, request.Headers, request.Payload), wire.CorrelationID, request.ID)
	d.params = append(d.params, request.Params()...)
	d.out.Peer, d.out.Address = wire.Peer, cmp.Or(r.Address.read(request.Message, request.Headers, request.Payload), wire.ReplyTo)
	if d.out.Address == "" && r.Channel.Spec.Address == "" {
		if wire.Peer == "" && request.bus.caps.Headers {
			return reject(provider.ReasonInvalid, "the request names no address for its reply")
		}
		d.out.Address = request.Address // a connection answers where it was asked
	}
	if d.out.Reply = d.out.Address != "" || r.Channel.Spec.Address == ""; provider.CheckAddress(d.out.Address, d.bus.caps.Wildcards) != nil {
		return reject(provider.ReasonInvalid, "the request's reply address is not a plain address")
	}
	err := answer.encode(d)
	if d.out.CorrelationID = wire.CorrelationID; wire.CorrelationID == "" && request.Message.Info().sharesCorrelation() {
		d.out.CorrelationID = d.token
	}
	_, sendErr := d.publish(ctx, err)
	if err != nil || errors.Is(sendErr, ErrTooLarge) {
		return Permanent(sendErr)
	}
	if wire.Peer != "" && errors.Is(sendErr, ErrClosed) {
		return nil // the peer has gone, and handling its request again would not bring it back
	}
	return sendErr
}
