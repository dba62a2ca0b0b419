// Package bus publishes and consumes the events of a generated package.
//
// # Start
//
// A generated package's Connect returns a [Bus]. Its publisher sends typed events,
// and each of its receiving operations is a function that returns a [Subscription]:
//
//	b, err := orders.Connect(ctx, orders.ServerLocal)
//	...
//	_, err = orders.NewPublisher(b).CreateOrder(ctx, params, order)
//	...
//	err = b.Run(ctx, orders.NotifyCustomer(handler))
//
// An [Option] configures the bus, a [PublishOption] one publish, and a
// [SubscribeOption] one subscription. [Define] describes an event that is in no document.
//
// # The promise
//
// Once a publish has returned success, each group either handles the event or
// holds it as a dead letter. Delivery is at least once, so handlers should be
// safe to repeat. Events with the same key are handled in order.
//
// # What a handler returns
//
// nil acks the event. An error retries it, and after the last attempt it is a dead
// letter, behind which its key's later events wait. [Permanent] gives up at once,
// [RetryAfter] sets the wait, and [Postpone] asks for the event again at no cost.
// While events fail across keys and none succeeds, the group pauses and spends no attempts.
//
// # The pipelines
//
// Publishing validates and encodes, runs the interceptors, encrypts, wraps and sends.
// Consuming unwraps, decrypts, picks the message, decodes and validates, runs the
// interceptors and the handler, and then acks, retries or dead-letters. The order
// is fixed. See [Interceptor] for middleware.
//
// # Operating
//
// [Bus.Health] is for a health check. [Bus.Status], [Bus.Metrics] and [Bus.Stats]
// tell what the consumers are doing, and [Bus.DeadLetters] lists and replays what failed.
package bus
