package bus

import (
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
)

// Interceptor is middleware, for auth, tenancy, logging and the like. Each of its fields may be nil:
//
//	Handle  func(next HandleFunc) HandleFunc   // wraps each call of a handler
//	Publish func(next PublishFunc) PublishFunc // wraps each publish
//	Invalid func(context.Context, *Handling, error)
//
// Handle and Publish run once the event is valid. They cover requests and their replies,
// triggers, and each event of a batch. They must call next on their own goroutine, and
// return an error to refuse. Invalid is told of a received event that broke its schema,
// and so reaches no handler.
//
// The first interceptor is the outermost, and a bus's come before a subscription's.
type Interceptor = core.Interceptor

// HandleFunc is a func(context.Context, *[Handling]) error. Its error means what a handler's does.
type HandleFunc = core.HandleFunc

// Handling is one call of a handler:
//
//	Event     AnyEvent  // what the handler gets; a type switch gives the generated event type
//	Payload   any       // the payload as its generated type
//	Raw       *RawEvent // the envelope, the headers and the bytes
//	Group     string
//	Operation string    // the name of the operation or the trigger
type Handling = core.Handling

// PublishFunc is a func(context.Context, *[Publishing]) error. It returns once the broker has the event.
type PublishFunc = core.PublishFunc

// Publishing is one event on its way out:
//
//	Channel  *Channel
//	Message  Message           // nil for a delete
//	Address  string
//	Envelope *event.Envelope   // may be changed, but for its id and what the message decides
//	Headers  provider.Headers  // may be changed, and are then validated again
//	Position provider.Position // set once the broker has the event
//
//	Payload() any // a copy of the payload as its generated type
type Publishing = core.Publishing

// WithInterceptors adds interceptors to all that a bus handles and publishes.
func WithInterceptors(interceptors ...Interceptor) Option {
	return func(s *core.Settings) { s.Interceptors = append(s.Interceptors, interceptors...) }
}

// Intercept adds interceptors to a subscription's handlers, and to what is published with their context.
func Intercept(interceptors ...Interceptor) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Interceptors = append(p.Interceptors, interceptors...) })
}

// Tracer follows events. The errors that it is given hold nothing of an encrypted payload.
type Tracer interface {
	// Publishing runs before e is sent, and may set its trace context.
	Publishing(ctx context.Context, s Span, e *event.Envelope) (done func(error))
	// Handling runs before each call of a handler, which gets the context that it returns.
	// It also runs for an event that is invalid.
	Handling(ctx context.Context, s Span, e *event.Envelope) (_ context.Context, done func(error))
}

// Span says where an event is published or handled.
type Span struct {
	// System is the provider's, as in "nats".
	System string
	// Template is the channel's address; Address has its parameters filled. A
	// Kafka binding's topic stands in for both.
	Channel, Template, Address string
	// Group and Attempt are set when handling.
	Group   string
	Attempt int
}

// WithTracer adds an interceptor that has t follow each publish and each call of a handler. A bus can have several.
func WithTracer(t Tracer) Option {
	return WithInterceptors(Interceptor{
		Publish: func(next PublishFunc) PublishFunc {
			return func(ctx context.Context, p *Publishing) error {
				done := t.Publishing(ctx, newSpan(core.DestinationOfPublish(p), p.Channel), p.Envelope)
				err := next(ctx, p)
				done(err)
				return err
			}
		},
		Handle: func(next HandleFunc) HandleFunc {
			return func(ctx context.Context, h *Handling) error {
				return traceHandling(ctx, t, h, func(ctx context.Context) error { return next(ctx, h) })
			}
		},
		Invalid: func(ctx context.Context, h *Handling, err error) {
			_ = traceHandling(ctx, t, h, func(context.Context) error { return err })
		},
	})
}

func newSpan(d core.Destination, c *Channel) Span {
	return Span{System: d.System, Channel: c.Spec.Name, Template: d.Template, Address: d.Address}
}

func traceHandling(ctx context.Context, t Tracer, h *Handling, handle func(context.Context) error) (err error) {
	span := newSpan(core.DestinationOfEvent(h.Raw), h.Raw.Channel)
	span.Group = h.Group
	span.Attempt = h.Raw.Attempt
	ctx, done := t.Handling(ctx, span, &h.Raw.Envelope)
	defer func() {
		if _, postponed := errors.AsType[*failure.Postponed](err); postponed {
			done(nil)
		} else {
			done(h.Raw.Redact(err))
		}
	}()
	err = failure.ErrExited // unless handle returns
	return handle(ctx)
}
