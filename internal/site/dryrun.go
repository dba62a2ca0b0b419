package site

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// The values that differ from one real event to the next.
const (
	exampleID    = "0b8f5c1e-7d42-4a96-9e31-6c2f8a5d4b70"
	exampleTime  = "2026-03-14T09:30:00Z"
	replyAddress = "REPLY_ADDRESS"
	// runTimeAddress stands for the address of a channel that has none in its document.
	runTimeAddress = "ADDRESS"
	// ciphertext stands for an encrypted payload. Like a real one, it is not UTF-8.
	ciphertext = "\xffciphertext"
)

// dryRun publishes examples through the bus, as generated code does, to a provider that only keeps them.
type dryRun struct {
	doc      *wire.Document
	channels map[*wire.Channel]*live.Channel
	messages map[*wire.Message]*live.Message
	// framings were taken off the messages, so that no schema registry is asked for an id.
	framings  map[*wire.Message]framings
	recorders map[*transport]*recorder
}

type framings struct{ payload, key *confluent.Framing }

func newDryRun(doc *wire.Document, ready *live.Document) *dryRun {
	r := &dryRun{
		doc: doc, channels: map[*wire.Channel]*live.Channel{}, messages: map[*wire.Message]*live.Message{},
		framings: map[*wire.Message]framings{}, recorders: map[*transport]*recorder{},
	}
	channels, messages := ready.All()
	for i, c := range doc.Channels {
		r.channels[c] = channels[i]
	}
	for i, m := range doc.Messages {
		info := &messages[i].Spec
		var f framings
		f.payload, _ = info.Framing.(*confluent.Framing)
		f.key, _ = info.KeyFraming.(*confluent.Framing)
		r.framings[m] = f
		info.Framing = nil
		info.KeyFraming = nil
		r.messages[m] = messages[i]
	}
	return r
}

func (r *dryRun) close() {
	for _, recorder := range r.recorders {
		_ = recorder.bus.Close(context.Background()) // it holds no connection
	}
}

// records returns what a message becomes on each transport of a channel.
func (r *dryRun) records(c *wire.Channel, m *messagePage, e *sample.Event) []*record {
	e.SetAttribute("id", exampleID)
	e.SetAttribute("time", exampleTime)
	e.SetAttribute("source", r.senderOf(m))
	var records []*record
	for _, target := range targetsOf(r.doc, c) {
		rec := &record{Transport: target.name, target: target, channel: c, message: m}
		out, err := r.publish(target.transport, c, m, e)
		if err == nil {
			rec.describe(out, r.framings[m.Wire])
		} else {
			rec.note("The example cannot be sent here: " + err.Error())
		}
		records = append(records, rec)
	}
	return records
}

// publish returns the message that the provider of a transport would be given.
func (r *dryRun) publish(t *transport, c *wire.Channel, m *messagePage, e *sample.Event) (*provider.Outgoing, error) {
	rec := r.recorders[t]
	if rec == nil {
		rec = newRecorder(t.capabilities)
		r.recorders[t] = rec
	}
	var headers json.RawMessage
	if t.capabilities.Headers {
		headers = e.HeadersJSON()
	}
	at, _ := time.Parse(time.RFC3339, exampleTime)
	// A declared header such as ce_id, which may not admit the example's id, must agree with the envelope.
	id := cmp.Or(e.Attribute("id"), exampleID)
	options := []bus.PublishOption{bus.WithEnvelope(event.Envelope{ID: id, Time: at}), bus.WithKey(e.Key())}
	if c.Spec.Address == "" {
		options = append(options, bus.WithAddress(runTimeAddress))
	}
	ctx := context.Background()
	sender := rec.bus.As(r.senderOf(m))
	channel := &r.channels[c].ChannelOf
	message := r.messages[m.Wire].MessageOf
	var err error
	if reply := r.replyOf(c, m); reply == nil {
		_, err = generated.Publish(ctx, sender, channel, message, new(json.RawMessage(e.ParamsJSON())), &headers, new(json.RawMessage(e.Payload())), options...)
	} else {
		err = generated.Request(ctx, sender, channel, message, reply, nil, new(json.RawMessage(e.ParamsJSON())), &headers, new(json.RawMessage(e.Payload())), options...)
		rec.last.DedupID = id // that of a request with a given id is random
	}
	if !errors.Is(err, errRecorded) {
		return nil, err
	}
	return &rec.last, nil
}

// senderOf returns the identity of an application that sends the message, or else that of the message's own.
func (r *dryRun) senderOf(m *messagePage) string {
	if len(m.Senders) > 0 {
		return m.Senders[0].identity
	}
	return r.doc.Identity
}

// replyOf returns the reply that a message asks for on a channel, or nil.
func (r *dryRun) replyOf(c *wire.Channel, m *messagePage) *generated.Reply {
	i := slices.IndexFunc(m.endpoints, func(e *endpoint) bool { return e.Channel == c && e.Reply != nil })
	if i < 0 || m.Wire.Info.NumericCorrelation { // such a request draws a random number, and the site must not change
		return nil
	}
	reply := m.endpoints[i].Operation.Reply
	return &generated.Reply{Channel: &r.channels[reply.Channel].Channel, Address: reply.Address}
}
