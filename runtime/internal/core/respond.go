package core

import (
	"cmp"
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Answer is a reply to send. The zero value sends none.
type Answer struct {
	message model.Message
	// headers and payload are pointers.
	headers, payload any
}

// NewAnswer returns a reply of the message m.
func NewAnswer(m model.Message, headers, payload any) Answer {
	return Answer{m, headers, payload}
}

// OnRequest returns the handler of a request. The request is acked once its
// answer is sent.
func OnRequest[P, H, A any, E EventOf[P, H, A]](c *model.ChannelOf[A], m *model.MessageOf[P, H], reply *model.Reply, handle func(context.Context, E) (Answer, error)) Handler {
	h := On(c, m, func(ctx context.Context, e E) error {
		answer, err := handle(ctx, e)
		if err != nil || answer.message == nil {
			return err
		}
		return sendAnswer(ctx, reply, Received(ctx), answer)
	})
	h.answers = true
	return h
}

// sendAnswer answers a request at the address that it names, or else on the reply channel.
func sendAnswer(ctx context.Context, r *model.Reply, request *RawEvent, answer Answer) error {
	d := request.bus.newDraft(ctx, r.Channel, answer.message, nil)
	defer d.release()
	wire := request.Wire
	d.token = cmp.Or(request.Message.Info().CorrelationID.Read(request.Message, request.Headers, request.Payload), wire.CorrelationID, request.ID)
	d.params = append(d.params, request.Params()...)
	d.Out.Peer = wire.Peer
	d.Out.Address = cmp.Or(r.Address.Read(request.Message, request.Headers, request.Payload), wire.ReplyTo)
	if d.Out.Address == "" && r.Channel.Spec.Address == "" {
		if wire.Peer == "" && request.bus.caps.Headers {
			return failure.Reject(provider.ReasonInvalid, "the request names no address for its reply")
		}
		d.Out.Address = request.Address // a connection answers where it was asked
	}
	d.Out.Reply = d.Out.Address != "" || r.Channel.Spec.Address == ""
	if provider.CheckAddress(d.Out.Address, d.bus.caps.Wildcards) != nil {
		return failure.Reject(provider.ReasonInvalid, "the request's reply address is not a plain address")
	}
	err := d.encodeMessage(answer.headers, answer.payload)
	d.Out.CorrelationID = wire.CorrelationID
	if wire.CorrelationID == "" && request.Message.Info().SharesCorrelation() {
		d.Out.CorrelationID = d.token
	}
	_, sendErr := d.publish(ctx, err)
	if err != nil || errors.Is(sendErr, provider.ErrTooLarge) {
		return &failure.Permanent{Err: sendErr}
	}
	if wire.Peer != "" && errors.Is(sendErr, provider.ErrClosed) {
		return nil // the peer has gone, and handling its request again would not bring it back
	}
	return sendErr
}
