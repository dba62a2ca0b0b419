package spec_test

import (
	"testing"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestAnAddressWithAHandlersNameInIt(t *testing.T) {
	for channel, want := range map[string]string{
		"'bookings.{dock}:Handle': {bindings: {nats: {subject: 'bookings.{dock}'}}}":                                      "bookings.{dock}",
		"'logs.*:Handle': {bindings: {nats: {subject: 'logs.*'}}}":                                                        "logs.{level2}",
		"'bookings:Handle': {bindings: {kafka: {topic: bookings}}}":                                                       "bookings",
		"'bookings:Handle': {bindings: {kafka: {topic: all}}}":                                                            "bookings:Handle",
		"'tickets:_:Publisher': {bindings: {amqp: {is: routingKey, exchange: {type: default}}}}":                          "tickets",
		"'desk:ferry:Handle': {bindings: {amqp: {exchange: {name: ferry}}}, publish: {bindings: {amqp: {cc: [booked]}}}}": "booked",
		"'a:b:c': {bindings: {amqp: {exchange: {name: ferry}}}}":                                                          "a:b:c",
	} {
		var diags diag.List
		doc := spec.LoadBytes("api.yaml", []byte("asyncapi: 2.6.0\ninfo: {title: T, version: '1'}\nchannels: {"+channel+"}"), spec.Options{}, &diags)
		if got := doc.Channels[0].Address; got != want || diags.HasErrors() {
			t.Errorf("%s: got %q, %v", channel, got, diags.Err())
		}
	}
}
