package cloudevents_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	sdk "github.com/cloudevents/sdk-go/v2/event"
	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/cloudevents"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

// protocol is what a CloudEvents binding says of headers. The SDK's module has
// only the HTTP binding, so its messages are renamed by these rules.
type protocol struct {
	connect func(*testing.T) client
	prefix  string
	// escaped says that values are percent-encoded.
	escaped bool
}

func (p protocol) write(ctx context.Context, e sdk.Event) frame {
	request := &http.Request{Header: http.Header{}}
	check(sdkhttp.WriteRequest(ctx, binding.ToMessage(&e), request))
	f := frame{request.Header.Get("Content-Type"), map[string]string{}, must(io.ReadAll(request.Body))}
	for name, values := range request.Header {
		if attribute, ok := strings.CutPrefix(strings.ToLower(name), "ce-"); ok && p.escaped {
			f.headers[p.prefix+attribute] = url.PathEscape(values[0])
		} else if ok {
			f.headers[p.prefix+attribute] = values[0]
		}
	}
	return f
}

func (p protocol) read(t *testing.T, f frame) (sdk.Event, binding.Encoding) {
	header := http.Header{"Content-Type": {f.contentType}}
	for name, value := range f.headers {
		if attribute, ok := strings.CutPrefix(name, p.prefix); ok {
			if p.escaped && strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
				t.Errorf("%s: %q is not percent-encoded", name, value)
			} else if p.escaped {
				value = must(url.PathUnescape(value))
			}
			header.Set("ce-"+attribute, value)
		}
	}
	message := sdkhttp.NewMessage(header, io.NopCloser(bytes.NewReader(f.body)))
	return *must(binding.ToEvent(t.Context(), message)), message.ReadEncoding()
}

func TestExchangeWithTheSDKOnEachBroker(t *testing.T) {
	for name, p := range map[string]protocol{
		"nats": {natsClient, "ce-", true}, "kafka": {kafkaClient, "ce_", false},
		"amqp": {amqpClient, "cloudEvents_", false}, "mqtt": {mqttClient, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := p.connect(t)
			t.Run("binary", func(t *testing.T) { p.exchange(t, c, binding.EncodingBinary, nil) })
			t.Run("structured", func(t *testing.T) { p.exchange(t, c, binding.EncodingStructured, envelope.Structured) })
		})
	}
}

func (p protocol) exchange(t *testing.T, c client, mode binding.Encoding, wrapper bus.Wrapper) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	define := func(address string) bus.Definition[order] {
		d := bus.Define[order](bus.Def{Type: "order.created", Address: mode.String() + "-" + address, Key: "/id", Wrapper: wrapper})
		d.Channel.Spec.Bindings = provider.Bindings{amqpbinding.Channel{Exchange: amqpbinding.Exchange{Name: "amq.topic"}}}
		return d
	}
	out, in := define("out"), define("in")
	b := must(bus.Connect(ctx, out.Channel.Document(), bus.URL(c.url)))
	defer func() { check(b.Close(ctx)) }()

	want, frames := sample(), make(chan frame, 1)
	check(c.listen(ctx, out.Channel.Spec.Address, frames))
	must(cloudevents.Publish(ctx, b, &out.Channel.Channel, nil, nil, want))
	got, encoding := p.read(t, receive(ctx, t, frames))
	if same(t, got, want); encoding != mode {
		t.Errorf("the SDK saw %s mode", encoding)
	}

	events := make(chan sdk.Event, 2)
	must(b.Subscribe(ctx, in.Subscribe("readers", func(ctx context.Context, e bus.Event[order, bus.None, bus.None]) error {
		if e.Payload != (order{"o-1", 5}) || e.Summary != summary || e.EntityID != "o-1" {
			t.Errorf("handled %+v", e)
		}
		events <- must(cloudevents.ToEvent(bus.Received(ctx)))
		return nil
	})))
	// The sender picks the mode, whichever the channel writes.
	for _, force := range []func(context.Context) context.Context{binding.WithForceBinary, binding.WithForceStructured} {
		want.SetID(want.ID() + "+")
		check(c.send(ctx, in.Channel.Spec.Address, p.write(force(ctx), want)))
		same(t, receive(ctx, t, events), want)
	}
}
