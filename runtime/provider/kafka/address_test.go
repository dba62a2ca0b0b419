package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

func TestWildcardMissesNothingOnLaterTopics(t *testing.T) {
	r := anyCluster(t)
	c, publisher, channel := r.dial(), r.dial(), r.channel(".{region}", 2)
	s := r.group(channel)
	s.Start.Policy = provider.StartNew
	r.subscribe(c, s).finish()

	r.publishAt(publisher, channel, r.name+".eu", "while down")
	in := r.subscribe(c, s)
	in.expect("while down")
	s.Group = ""
	alone := r.subscribe(c, s)

	deeper := r.channel(".us.audit", 1)
	r.publish(publisher, deeper, "of another channel")
	r.publishAt(publisher, channel, r.name+".us", "while up")
	for _, in := range []*reader{in, alone} {
		if address := in.expect("while up")[0].Message().Address; address != r.name+".us" {
			t.Errorf("address %q", address)
		}
		in.finish()
	}
}

func TestWildcardSkipsTheProvidersOwnTopics(t *testing.T) {
	orders := &provider.Channel{Address: "orders"}
	for _, topic := range []string{sharedDeadTopic(orders), replayTopic(orders, "g", "orders"), inboxPrefix + "X"} {
		var levels []string
		for i := range strings.Count(topic, ".") + 1 {
			levels = append(levels, "{"+string(rune('a'+i))+"}")
		}
		channel := &provider.Channel{Address: strings.Join(levels, ".")}
		r, err := newRoute(channel, channel.Template())
		if err != nil || r.matches(topic) || !r.matches("x"+topic) {
			t.Errorf("%s: matches %s: %v, error %v", channel.Address, topic, r.matches(topic), err)
		}
	}
}

func TestBindingTopicReplacesTheAddress(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	channel := &provider.Channel{Name: "lights", Address: "lights/{id}/on", Bindings: provider.Bindings{kafkabinding.Channel{Topic: r.name, Partitions: 1}}}
	r.publishAt(c, channel, "lights/1/on", "one")
	r.publishAt(c, channel, "lights/2/on", "two")
	r.must(r.raw().ProduceSync(r.ctx, &kgo.Record{Topic: r.name, Value: []byte("foreign")}).FirstErr())

	// Each value of the parameter has a position of its own, as each must see every partition.
	for _, id := range []string{"1", "2"} {
		s := r.group(channel)
		var err error
		s.Address, err = s.Address.Narrow("id", id, "")
		r.must(err)
		var addresses []string
		for _, d := range r.subscribe(c, s).expect("one", "two", "foreign") {
			addresses = append(addresses, d.Message().Address)
			if h := d.Message().Headers; len(h) > 0 {
				t.Errorf("headers %v", h)
			}
		}
		r.equal(addresses, "lights/1/on", "lights/2/on", "")
	}
}

func TestBindingTopicWithParameters(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	channel := &provider.Channel{Address: "orders/{region}", Bindings: provider.Bindings{kafkabinding.Channel{Topic: r.name + "-{region}"}}}
	r.publishAt(c, channel, "orders/eu", "a")
	r.equal(r.history(c, r.channel("-eu", 0), provider.Start{}), "a")
	if address := r.subscribe(c, r.group(channel)).expect("a")[0].Message().Address; address != "orders/eu" {
		t.Errorf("address %q", address)
	}
}

func TestIllegalTopicNames(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	refused := func(err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "not a legal topic name") || !strings.Contains(err.Error(), "kafka binding") {
			t.Errorf("got %v", err)
		}
	}
	for _, address := range []string{"user/signedup", "lights/{id}", "ü", "..", strings.Repeat("a", 250)} {
		channel := &provider.Channel{Name: "bad", Address: address}
		_, err := c.Provision(r.ctx, provider.Topology{Channels: []*provider.Channel{channel}})
		refused(err)
		_, err = c.Subscribe(r.ctx, r.group(channel), nil)
		refused(err)
		_, err = c.Publish(r.ctx, outgoing(channel, address, "a"))
		refused(err)
	}
	_, err := c.Publish(r.ctx, outgoing(r.channel(".{id}", 1), r.name+".a:b", "a"))
	refused(err)
}
