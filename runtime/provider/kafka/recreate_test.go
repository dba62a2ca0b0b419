package kafka

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// recreate deletes a channel's topic, and publishes bodies to a new one of its name.
func (r *rig) recreate(channel *provider.Channel, bodies ...string) {
	r.Helper()
	_, err := r.admin().DeleteTopic(r.ctx, channel.Address)
	r.must(err)
	c := r.dial()
	r.eventually("a publish to make the topic again", func() bool {
		_, err := c.Publish(r.ctx, outgoing(channel, channel.Address, bodies[0]))
		return err == nil
	})
	r.publish(c, channel, bodies[1:]...)
}

func TestALateCommitSkipsNothingOfARecreatedTopic(t *testing.T) {
	r := anyCluster(t)
	s := r.group(r.channel("", 1))
	r.publish(r.dial(), s.Channel, "a", "b")
	in := r.subscribe(r.dial(), s)
	held := in.take(2)
	r.recreate(s.Channel, "c", "d", "e")
	held[0].Ack()
	held[1].Ack()
	in.expect("c", "d", "e")
}

func TestTheLastCommitOfAStoppedConsumerSkipsNothingOfARecreatedTopic(t *testing.T) {
	r := anyCluster(t)
	s := r.group(r.channel("", 1))
	r.publish(r.dial(), s.Channel, "a", "b")
	in := r.subscribe(r.dial(), s)
	held := in.take(2)
	in.Stop() // from here on it does not look at its topics
	r.recreate(s.Channel, "c", "d", "e")
	held[0].Ack()
	held[1].Ack()
	in.finish()

	c := r.dial()
	if lag := r.lag(c, s); lag != 3 {
		t.Errorf("the lag is %d, want 3", lag)
	}
	next := r.subscribe(c, s)
	r.equal([]string{string(next.take(1)[0].Message().Body)}, "c")
}

func TestAHeldPlaceSkipsNothingOfARecreatedTopic(t *testing.T) {
	r := anyCluster(t)
	s := r.group(r.channel("", 1))
	s.Start.Policy = provider.StartNew
	r.publish(r.dial(), s.Channel, "a", "b")
	c := r.dial(noCreate) // which keeps the place in memory
	_, err := c.Provision(r.ctx, provider.Topology{Groups: []provider.Subscription{s}})
	r.must(err)
	r.recreate(s.Channel, "c", "d", "e")

	in := r.subscribe(c, s)
	r.equal([]string{string(in.take(1)[0].Message().Body)}, "c")
}
