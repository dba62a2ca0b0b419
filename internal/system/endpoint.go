package system

import (
	"cmp"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Endpoint is an application sending to one channel or receiving from it: by an operation, its reply or a trigger.
type Endpoint struct {
	Application *Application
	Action      spec.Action
	Channel     *wire.Channel
	Messages    []*wire.Message
	Pos         diag.Pos

	// One of Operation and Route is set.
	Operation *wire.Operation
	Route     *routing.Route
	// Sink is set where a trigger sends.
	Sink *routing.Sink
	// Reply is set on the endpoint of a request, and Request on that of its reply.
	Reply, Request *Endpoint

	places []place
}

// Name returns the name of the operation or the trigger.
func (e *Endpoint) Name() string {
	if e.Route != nil {
		return e.Route.Source.Name.Value
	}
	return e.Operation.Source.Name
}

// Label returns the channel's address, or its name where it has none until run time.
func (e *Endpoint) Label() string { return cmp.Or(e.Channel.Spec.Address, e.Channel.Spec.Name) }

// Implied reports whether the endpoint is only assumed, since its document lists no operations.
func (e *Endpoint) Implied() bool { return e.Operation != nil && e.Operation.Implied }

// Delivery returns how the endpoint consumes. It is zero for one that sends, and for one that awaits replies.
func (e *Endpoint) Delivery() bus.Delivery {
	switch {
	case e.Action == spec.Send || e.Request != nil:
		return bus.Delivery{}
	case e.Route != nil:
		return e.Route.Delivery
	}
	return e.Operation.Delivery
}

var opposite = map[spec.Action]spec.Action{spec.Send: spec.Receive, spec.Receive: spec.Send}

func (a *Application) addEndpoints() {
	for _, op := range a.Document.Operations {
		e := a.add(&Endpoint{Action: op.Source.Action, Channel: op.Channel, Messages: op.Messages, Pos: op.Source.Pos, Operation: op})
		if op.Reply != nil {
			e.Reply = a.add(&Endpoint{
				Action: opposite[e.Action], Channel: op.Reply.Channel, Messages: op.Reply.Messages,
				Pos: op.Source.Reply.Pos, Operation: op, Request: e,
			})
		}
	}
	for _, r := range a.Routes {
		for _, w := range r.Watches {
			a.add(&Endpoint{Action: spec.Receive, Channel: w.Channel, Messages: w.Messages, Pos: r.Source.Name.Pos, Route: r})
		}
		for _, sink := range r.Sinks() {
			if sink.Channel != nil {
				a.add(&Endpoint{Action: spec.Send, Channel: sink.Channel, Messages: r.Messages(), Pos: sink.Target.Pos, Route: r, Sink: sink})
			}
		}
	}
}

func (a *Application) add(e *Endpoint) *Endpoint {
	e.Application = a
	e.places = placesOf(e)
	a.Endpoints = append(a.Endpoints, e)
	return e
}
