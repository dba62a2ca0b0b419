package kafka

import (
	"errors"
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func (r *rig) provision(c *conn, channel *provider.Channel, groups ...provider.Subscription) (drift []string) {
	r.Helper()
	found, err := c.Provision(r.ctx, provider.Topology{Channels: []*provider.Channel{channel}, Groups: groups})
	r.must(err)
	for _, d := range found {
		drift = append(drift, fmt.Sprintf("%s: want %s, have %s", d.Setting, d.Want, d.Have))
	}
	return drift
}

func TestAnExistingTopicIsUsedAsItIs(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 2)
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) {
		b.Config = map[string]string{"retention.ms": "86400000", "cleanup.policy": "compact,delete"}
	})
	r.equal(r.provision(c, channel, r.group(channel)))
	r.publish(c, channel, "kept")

	changed := r.channel("", 5)
	provider.Rebind(&changed.Bindings, func(b *kafkabinding.Channel) {
		b.Config = map[string]string{"retention.ms": "60000", "cleanup.policy": "delete,compact"}
	})
	for range 2 {
		r.equal(r.provision(r.dial(), changed), "partitions: want 5, have 2", "retention.ms: want 60000, have 86400000")
	}
	r.equal(r.history(c, channel, provider.Start{}), "kept")
}

func TestTooFewBrokersForTheReplicasIsDrift(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	channel := r.channel("", 1)
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Replicas = 3 })
	r.equal(r.provision(r.dial(), channel), "replicas: want 3, have 1")
}

func TestNoCreate(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(noCreate), r.channel("", 1)
	s := r.group(channel)
	_, provisionErr := c.Provision(r.ctx, provider.Topology{Channels: []*provider.Channel{channel}})
	_, publishErr := c.Publish(r.ctx, outgoing(channel, channel.Address, "a"))
	_, subscribeErr := c.Subscribe(r.ctx, s, nil)
	for _, err := range []error{provisionErr, publishErr, subscribeErr, c.PutDeadLetter(r.ctx, channel, letter(s, "0a", nil))} {
		if !errors.Is(err, errNoTopic) {
			t.Errorf("got %v", err)
		}
	}
	if topics, err := c.describe(r.ctx); len(topics) > 0 || err != nil {
		t.Fatalf("topics %v, error %v", topics, err)
	}

	owner := r.dial()
	r.publish(owner, channel, "a")
	r.equal(r.provision(c, channel, s), "exists: want true, have false", "exists: want true, have false")
	in := r.subscribe(c, s)
	in.expect("a")
	r.equal(r.provision(owner, channel, s))
	r.must(c.Replay(r.ctx, channel, letter(s, "0a", []byte("again"))))
	in.expect("again")
}

func TestEnumValuesGetTheirTopicsAhead(t *testing.T) {
	r := anyCluster(t)
	channel := r.channel(".{region}", 1)
	channel.Params = []provider.Param{{Name: "region", Enum: []string{"eu", "us"}}}
	r.equal(r.provision(r.dial(), channel))
	r.publishAt(r.dial(noCreate), channel, r.name+".us", "a")
}
