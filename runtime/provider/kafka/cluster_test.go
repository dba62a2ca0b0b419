package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// kill ends a broker. It is back, and in sync, when the test is over.
func (r *rig) kill(c *conn, id int32) (revive func()) {
	apacheCluster.Kill(int(id))
	revive = func() {
		r.must(apacheCluster.StartBroker(int(id)))
		r.eventually("all replicas to be in sync", func() bool {
			topics, err := c.describe(r.ctx)
			for _, info := range topics {
				if info.inSync < info.replicas {
					return false
				}
			}
			return err == nil
		})
	}
	r.Cleanup(revive)
	return revive
}

func TestNothingIsLostOrReorderedWhenTheLeaderAndCoordinatorDies(t *testing.T) {
	r := aloneOnApache(t)
	c := r.dial()
	s := r.group(r.channel("", 3))
	in := r.subscribe(c, s)
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0a", []byte("letter"))))
	const keys = 12
	published := 0
	publish := func() {
		for range 2 * keys {
			m := outgoing(s.Channel, s.Channel.Address, strconv.Itoa(published))
			m.Key = strconv.Itoa(published % keys)
			_, err := c.Publish(r.ctx, m)
			r.must(err)
			published++
		}
	}
	seen := map[int]bool{}
	receive := func() {
		for len(seen) < published {
			d := in.take(1)[0]
			n := count(string(d.Message().Body))
			if n >= keys && !seen[n-keys] {
				t.Fatalf("%d came before %d", n, n-keys)
			}
			seen[n] = true
			d.Ack()
		}
	}
	publish()
	receive()

	// Each of the three brokers leads one partition, so the coordinator is a leader too.
	publish()
	r.kill(c, r.admin().FindGroupCoordinators(r.ctx, s.Group)[s.Group].NodeID)
	late := s
	late.Group += " late"
	newcomer := r.subscribe(r.dial(), late)
	publish()
	receive()
	newcomer.take(published)
	in.awaitWorking()
	if n := len(r.history(c, s.Channel, provider.Start{})); n != published {
		t.Errorf("the history has %d of %d records", n, published)
	}
	ids, err := r.letters(c, s.Channel)
	r.must(err)
	r.equal(ids, "0a")

	another := r.channel("-another", 1)
	r.publish(c, another, "a")
	if n := r.topic(c, another.Address).replicas; n != 3 {
		t.Errorf("a topic made while a broker is down has %d replicas", n)
	}
}

func TestTooFewInSyncReplicasConfirmNothingAndStopNoOtherTopic(t *testing.T) {
	r := aloneOnApache(t)
	c := r.dial()
	strict := r.channel("-strict", 1)
	provider.Rebind(&strict.Bindings, func(b *kafkabinding.Channel) { b.Config = map[string]string{inSyncSetting: "3"} })
	r.publish(c, strict, "before")
	leader := r.topic(c, strict.Address).leaders[0]
	single := r.channel("-single", 3)
	provider.Rebind(&single.Bindings, func(b *kafkabinding.Channel) { b.Replicas = 1 })
	singleReader := r.subscribe(c, provider.Subscription{Channel: single, Address: single.Template()})

	revive := r.kill(c, (leader+1)%3)
	r.eventually("the cause to be known", func() bool { return errors.Is(c.checkWritable(r.ctx, strict.Address), kerr.NotEnoughReplicas) })
	singleReader.awaitFailing(kerr.LeaderNotAvailable)
	ctx, cancel := context.WithTimeout(r.ctx, time.Second)
	defer cancel()
	if _, err := c.Publish(ctx, outgoing(strict, strict.Address, "unconfirmed")); !errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Errorf("got %v, want an unknown outcome", err)
	}
	r.publish(c, r.channel("-other", 1), "a")

	revive()
	singleReader.awaitWorking()
	r.publish(c, strict, "after")
	r.equal(r.history(c, strict, provider.Start{}), "before", "unconfirmed", "after")
}

func TestGapsFromCompactionAreNeitherMissedNorLag(t *testing.T) {
	r := onApache(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	provider.Rebind(&s.Channel.Bindings, func(b *kafkabinding.Channel) {
		b.Config = map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
	})
	r.subscribe(c, s).finish()
	r.publish(c, s.Channel, "a", "b", "a", "c", "a", "b")
	var left []string
	r.eventually("compaction", func() bool {
		// Only a segment that a later record has closed is compacted.
		time.Sleep(200 * time.Millisecond)
		r.publish(c, s.Channel, "filler")
		left = slices.DeleteFunc(r.history(c, s.Channel, provider.Start{}), func(body string) bool { return body == "filler" })
		return len(left) == 3
	})
	r.equal(left, "c", "a", "b")

	in := r.subscribe(c, s)
	in.expect(left...)
	r.eventually("the group to reach the end", func() bool {
		for _, d := range in.take(in.waiting()) {
			d.Ack()
		}
		return r.lag(c, s) == 0
	})
	if n := in.missedCount(); n > 0 {
		t.Errorf("%d records are reported as missed", n)
	}
}

func TestWhatRetentionTookIsCounted(t *testing.T) {
	r := onApache(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	r.subscribe(c, s).finish()
	producer := r.raw()
	for range 4 {
		old := &kgo.Record{Topic: s.Channel.Address, Value: []byte("old"), Timestamp: time.Now().AddDate(-1, 0, 0)}
		r.must(producer.ProduceSync(r.ctx, old).FirstErr())
	}
	r.eventually("retention", func() bool {
		stats, err := c.ChannelStats(r.ctx, s.Channel)
		return err == nil && stats.Messages == 0
	})
	r.publish(c, s.Channel, "new")
	in := r.subscribe(c, s)
	in.expect("new")
	if n := in.missedCount(); n != 4 {
		t.Errorf("%d records are reported as missed, want 4", n)
	}
}
