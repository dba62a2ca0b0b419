package kafka

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// A signal is a replay for whichever member holds one partition: the bus's word
// that events which wait behind a dead letter can move. The replay topic cannot
// carry it, since only one member reads that. So it is a record in the group's
// dead-letter topic, which every member looks at, and its ack is a tombstone.

const (
	// signalPrefix starts a signal's key. A letter's key is hexadecimal.
	signalPrefix = "signal/"
	// signalInterval is how often a member looks for signals while its group has dead letters.
	signalInterval = 250 * time.Millisecond
	// signalPause lets one look find many signals, since each look that finds any opens connections.
	signalPause = 20 * time.Millisecond
)

// shard names a partition to the bus. It is stored in dead letters.
func (id partitionID) shard() string { return fmt.Sprintf("%s/%d", id.topic, id.index) }

// signalKeyStem names the subscription that a signal is for, by its replay topic.
func signalKeyStem(replays string) string { return signalPrefix + replays + "/" }

func (c *conn) sendSignal(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	stored := *l
	stored.Reason = provider.ReasonWaiting // which an earlier release does not take for a letter
	replays := replayTopic(channel, l.Group, l.Subscription)
	if err := c.putAmongLetters(ctx, channel, signalKeyStem(replays)+rand.Text(), &stored); err != nil {
		return err
	}
	c.lookForSignals(replays, time.Now())
	return nil
}

// lookForSignals has this connection's subscription with a replay topic look for signals by a time.
func (c *conn) lookForSignals(replays string, by time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.consumers {
		if n := s.session.Load(); n != nil && s.replays == replays {
			n.signalWatch.runBy(by)
		}
	}
}

// watchSignals is the task that delivers the signals for this member's partitions.
func (n *session) watchSignals() {
	select {
	case <-n.ready:
	case <-n.fetching.Done():
	}
	if n.letterTopics == nil || n.fetching.Err() != nil {
		return
	}
	// A read that is cut short is reported, and the next goes on where it ended.
	ctx, cancel := context.WithTimeout(n.fetching, failoverTimeout)
	defer cancel()
	hasLetters, err := n.deliverSignals(ctx)
	n.report(partSignals, err)
	interval := lookInterval
	if hasLetters {
		interval = signalInterval
	}
	n.signalWatch.runBy(nextTick(interval))
}

func (n *session) deliverSignals(ctx context.Context) (hasLetters bool, err error) {
	// Where these topics are forbidden, the bus reports that it cannot list the letters.
	topics, _, err := n.conn.lookUp(ctx, n.letterTopics...)
	if err != nil {
		return false, err
	}
	for topic, info := range topics {
		var signals map[string]*provider.DeadLetter
		err := n.conn.readLetterState(ctx, topic, info, func(state letterState) {
			hasLetters = hasLetters || len(state.letters) > 0
			signals = maps.Clone(state.signals)
		})
		if err != nil {
			return hasLetters, fmt.Errorf("read topic %s: %w", topic, err)
		}
		n.handOverSignals(n.claimSignals(topic, signals))
	}
	return hasLetters, nil
}

// signalID is a signal's record.
type signalID struct{ topic, key string }

// claimSignals returns a delivery for each signal that has had none under its partition's lease.
func (s *consumer) claimSignals(topic string, signals map[string]*provider.DeadLetter) []*signalDelivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	byShard := map[string]*partition{}
	for _, p := range s.partitions {
		maps.DeleteFunc(p.signalled, func(id signalID, _ bool) bool { return id.topic == topic && signals[id.key] == nil })
		if !p.leaving {
			byShard[p.shard] = p
		}
	}
	var claimed []*signalDelivery
	for key, l := range signals {
		id := signalID{topic, key}
		p := byShard[l.Place.Shard]
		if p == nil || p.signalled[id] || !strings.HasPrefix(key, signalKeyStem(s.replays)) {
			continue
		}
		p.signalled[id] = true
		message := provider.Incoming{Message: l.Message.Clone(), Shard: p.shard, Deliveries: 1, Replay: true}
		claimed = append(claimed, &signalDelivery{message: message, id: id, partition: p})
	}
	return claimed
}

// handOverSignals does not wait for room, since a signal may be what frees it.
func (s *consumer) handOverSignals(signals []*signalDelivery) {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	for _, d := range signals {
		if s.stopped.Err() == nil && d.Lease().Err() == nil {
			s.deliver(d)
		}
	}
}

type signalDelivery struct {
	message   provider.Incoming
	id        signalID
	partition *partition
}

func (d *signalDelivery) Message() *provider.Incoming { return &d.message }

func (d *signalDelivery) Lease() context.Context { return d.partition.lease }

func (d *signalDelivery) Ack() {
	s := d.partition.consumer
	s.mu.Lock()
	held := !d.partition.ended
	if held {
		s.signalAcks.Add(1)
	}
	s.mu.Unlock()
	if !held {
		return
	}
	tombstone := &kgo.Record{Topic: d.id.topic, Key: []byte(d.id.key)}
	s.conn.client.Produce(context.Background(), tombstone, func(_ *kgo.Record, err error) {
		// The partition's next holder gets the signal again, which does no harm.
		s.conn.warn("acking a signal in topic "+d.id.topic, err)
		s.signalAcks.Done()
	})
}
