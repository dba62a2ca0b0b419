package system_test

import (
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// application has one operation on one channel. With no protocol it has no server.
func application(t *testing.T, action, protocol, channel string) *system.Application {
	t.Helper()
	text := fmt.Sprintf("asyncapi: 3.0.0\ninfo: {title: %s, version: '1'}\nchannels: {c: {%s, messages: {m: {}}}}\n"+
		"operations: {o: {action: %[1]s, channel: {$ref: '#/channels/c'}}}\n", action, channel)
	if protocol != "" {
		text += "servers: {s: {host: localhost, protocol: " + protocol + "}}\n"
	}
	var diags diag.List
	doc := spec.LoadBytes(action+".yaml", []byte(text), spec.Options{}, &diags)
	if diags.HasErrors() {
		t.Fatal(diags.All())
	}
	return system.Describe(system.File{}, doc, &diags)
}

func TestEndpointsMeetByWhatIsOnTheWire(t *testing.T) {
	for _, c := range []struct{ protocol, sender, receiver, address string }{
		{"nats", "address: a.b", "address: a.b", "a.b"},
		{"nats", "address: a.b", "address: a.c", ""},
		{"", "address: 'a.{x}'", "address: '{y}.b'", "a.b"},
		{"nats", "address: a.b.c", "address: 'a.{x}'", ""},
		{"nats", "address: a.b.c", "address: 'a.>'", "a.b.c"},
		{"mqtt", "address: 'a/{x}/c'", "address: '+/b/#'", "a/b/c"},
		{"nats", "address: 'a.{x}', parameters: {x: {enum: [eu, us]}}", "address: a.us", "a.us"},
		{"nats", "address: 'a.{x}', parameters: {x: {enum: [eu, us]}}", "address: a.asia", ""},
		{"nats", "address: a.us", "address: 'a.{x}', parameters: {x: {enum: [eu]}}", "a.us"},
		{"kafka", "address: a, bindings: {kafka: {topic: t}}", "address: t", "t"},
		{"kafka", "address: a, bindings: {kafka: {topic: t}}", "address: a", ""},
		{"amqp", "address: a, bindings: {amqp: {exchange: {name: e}}}", "address: a", ""},
		{"amqp", "address: a, bindings: {amqp: {exchange: {name: e, type: fanout}}}", "address: b, bindings: {amqp: {exchange: {name: e}}}", "a"},
		{"amqp", "address: a, bindings: {amqp: {exchange: {name: e, vhost: x}}}", "address: a, bindings: {amqp: {exchange: {name: e, vhost: y}}}", ""},
		{"mqtt, pathname: /plant", "address: a", "address: plant/a", "plant/a"},
		{"mqtt", "address: a", "address: 'a/#'", "a"},
		{"amqp", "address: a", "address: 'a.#'", "a"},
		{"nats", "address: a", "address: 'a.>'", ""},
		{"mqtt", "address: a.b", "address: '+'", "a.b"},
		{"stomp", "address: a", "address: a", "a"},
		{"amqp", "address: a, bindings: {amqp: {is: queue, queue: {name: q}}}", "address: q, bindings: {amqp: {is: queue}}", "q"},
	} {
		s := system.New([]*system.Application{application(t, "send", c.protocol, c.sender), application(t, "receive", c.protocol, c.receiver)})
		address := ""
		for _, l := range s.Links {
			address = l.Address
		}
		if address != c.address {
			t.Errorf("%s: {%s} and {%s} meet at %q, want %q", c.protocol, c.sender, c.receiver, address, c.address)
		}
	}
}
