package kafka

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// recreate deletes a channel's topic, and publishes bodies to a new one of its name.
func (r *rig) recreate(channel *provider.Channel, bodies ...string) {
	r.Helper()
	_, err := r.admin().DeleteTopic(r.ctx, channel.Address)
	r.must(err)
	c := r.dial()
	r.eventually("every broker to drop the topic", func() bool {
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &channel.Address}}}
		_, err := c.describe(r.ctx) // which finds the brokers
		r.must(err)
		return !slices.ContainsFunc(c.client.DiscoveredBrokers(), func(broker *kgo.Broker) bool {
			response, err := request.RequestWith(r.ctx, broker)
			return err != nil || len(response.Topics[0].Partitions) > 0
		})
	})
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

func TestAWildcardWithNoGroupLetsGoOfADeletedTopic(t *testing.T) {
	r := anyCluster(t)
	channel := r.channel(".{region}", 1)
	c := r.dial()
	r.publishAt(c, channel, r.name+".kept", "a")
	r.publishAt(c, channel, r.name+".deleted", "b")
	in := r.subscribe(r.dial(), provider.Subscription{Channel: channel, Address: channel.Template()})
	in.expect("a", "b")

	_, err := r.admin().DeleteTopic(r.ctx, r.name+".deleted")
	r.must(err)
	client := in.Consumer.(*consumer).session.Load().kafka
	r.eventually("the client to drop the topic", func() bool { return slices.Equal(client.GetConsumeTopics(), []string{r.name + ".kept"}) })
	in.awaitWorking()
	r.publishAt(c, channel, r.name+".kept", "c")
	in.expect("c")
}
