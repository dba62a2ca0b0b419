package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// The check has a model of how a consumer opens and identifies an event. This holds it to the real consumer.
func TestTheVerdictIsTheRuntimes(t *testing.T) {
	var sides []side
	for _, envelope := range []string{"cloudevents", "cloudevents-structured", "flat", "none"} {
		for _, message := range []string{
			"title: unnamed", "name: a.b", "name: a.c", "name: a.b, x-evgen: {version: 1}", "name: a.b, x-evgen: {version: 2}",
			"name: a.b, x-evgen: {encrypt: true}", "name: a.b, headers: {type: object, additionalProperties: false}",
		} {
			sides = append(sides, side{
				top: "x-evgen: {envelope: " + envelope + "}", channel: "address: 'events.{n}', parameters: {n: {}}",
				message: message + ", payload: {type: object, required: [n], properties: {n: {type: integer}}}",
			})
		}
	}
	url := bus.URL(natstest.Run(t).URL())
	keys := crypto.Generate()
	connect := func(s side) (*live.Document, *live.Session, []*live.Channel) {
		path := filepath.Join(t.TempDir(), "asyncapi.yaml")
		must(0, os.WriteFile(path, []byte(s.text("A", "send", "nats")), 0o600))
		var diags diag.List
		doc := live.Load(path, spec.Options{}, &diags)
		session := must(must(doc, diags.Err()).Connect(t.Context(), live.Publishing, url, keys))
		t.Cleanup(func() { must(0, session.Close(t.Context())) })
		return doc, session, must(doc.Channels(url, ""))
	}
	watches := make([]*live.Watch, len(sides))
	for i, s := range sides {
		doc, session, channels := connect(s)
		watches[i] = must(session.Tail(t.Context(), live.Tail{Channels: channels, Start: must(live.ParseStart("all"))}))
		message := must(doc.Message(channels[0].Messages[0].Name(), ""))
		must(session.Publish(t.Context(), channels[0], message, live.Input{Body: []byte(`{"n":1}`)}, provider.Headers{{Name: "n", Value: fmt.Sprint(i)}}, nil))
	}
	for i, receiver := range sides {
		for _, sender := range sides {
			var e live.Event
			select {
			case e = <-watches[i].Events:
			case <-time.After(time.Minute):
				t.Fatal("no event came")
			}
			if report := checkPair(t, "nats", sender, receiver); report.Fails(false) != (e.Status == live.Invalid) {
				t.Errorf("from %s, %.60s\nto %s, %.60s\nthe event is %s %s\n%s", sender.top, sender.message, receiver.top, receiver.message, e.Status, e.Error, report.Text())
			}
		}
	}
}
