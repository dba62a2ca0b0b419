package kafka

import (
	"errors"
	"fmt"
	"strings"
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

func TestNewTopicsAreReplicatedAndPartitioned(t *testing.T) {
	r := onApache(t)
	c := r.dial()
	s := r.group(r.channel("", 0))
	r.equal(r.provision(c, s.Channel, s))
	if n := r.topic(c, s.Channel.Address).partitions; n != defaultPartitions {
		t.Errorf("%d partitions", n)
	}
	for _, topic := range []string{s.Channel.Address, c.deadTopic(s.Channel, s.Group), replayTopic(s.Channel, s.Group, s.Channel.Address)} {
		r.equal([]string{topic, fmt.Sprint(r.topic(c, topic).replicas), r.setting(c, topic, inSyncSetting)}, topic, "3", "2")
	}
}

func TestLettersAreAsDurableAsTheirEvents(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Brokers: 5})
	c := r.dial()
	s := r.group(r.channel("", 0))
	r.createTopic(c, s.Channel.Address, 4, map[string]string{inSyncSetting: "3"})
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0a", nil)))
	topic := c.deadTopic(s.Channel, s.Group)
	r.equal([]string{fmt.Sprint(r.topic(c, topic).replicas), r.setting(c, topic, inSyncSetting)}, "4", "3")

	r.createTopic(c, replayTopic(s.Channel, s.Group, s.Channel.Address), 1, map[string]string{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", limitSetting: "9000000", inSyncSetting: "1",
	})
	r.equal(r.provision(c, s.Channel, s), "replicas: want 4, have 1", "min.insync.replicas: want 3, have 1")
}

func TestOneReplicaAmongThreeBrokersIsDriftUnlessTheDocumentAsksForIt(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Brokers: 3})
	c := r.dial()
	channel := r.channel("", 1)
	r.createTopic(c, channel.Address, 1, nil)
	r.equal(r.provision(c, channel), "replicas: want 3, have 1")
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Replicas = 1 })
	r.equal(r.provision(c, channel))
}

func TestAnOperatorsDefaultPartitionsCount(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Partitions: 2})
	c := r.dial()
	channel := r.channel("", 0)
	r.equal(r.provision(c, channel))
	if n := r.topic(c, channel.Address).partitions; n != 2 {
		t.Errorf("%d partitions", n)
	}
}

// Apache Kafka by default creates any topic that a client asks about with the flag for it.
func TestReadingCreatesNothing(t *testing.T) {
	r := anyCluster(t)
	c := r.dial(noCreate)
	for _, channel := range []*provider.Channel{r.channel("", 1), r.channel(".{region}", 1)} {
		r.equal(r.history(c, channel, provider.Start{}))
		ids, err := r.letters(c, channel)
		r.must(err)
		r.equal(ids)
		r.must(c.DeleteDeadLetter(r.ctx, channel, letter(r.group(channel), "0a", nil)))
		_, err = c.ChannelStats(r.ctx, channel)
		r.must(err)
		_, err = c.Subscribe(r.ctx, provider.Subscription{Channel: channel, Address: channel.Template()}, nil)
		if err != nil && !errors.Is(err, errNoTopic) {
			t.Error(err)
		}
	}
	topics, err := c.describe(r.ctx)
	r.must(err)
	for name := range topics {
		if strings.Contains(name, r.name) {
			t.Errorf("topic %s was created", name)
		}
	}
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
