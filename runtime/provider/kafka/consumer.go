package kafka

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// consumer is a running subscription.
type consumer struct {
	conn  *conn
	route route
	// group is Kafka's group id. It may be empty.
	group string
	// replays is the topic that only this subscription reads. It is empty with no group.
	replays string
	// letterTopics may hold signals for this subscription. There are none unless it is ordered.
	letterTopics []string
	clientID     string
	deliver      func(provider.Delivery)
	monitor      provider.Monitor
	maxPending   int
	// first is where partitions with no commit begin, if not at their beginning.
	first commits

	// session is the current one. It is nil until the consumer has started.
	session atomic.Pointer[session]

	// ready is closed when fetching may begin.
	ready chan struct{}
	// stopped ends fetching.
	stopped context.Context
	stop    context.CancelFunc
	// closing ends the membership of the group.
	closing context.Context
	close   context.CancelFunc
	// life outlasts closing by the time that it takes to leave the group.
	life context.Context
	kill context.CancelFunc
	// done is closed when the last session has ended.
	done chan struct{}

	// signalAcks counts the acks of signals that are on their way.
	signalAcks sync.WaitGroup
	// room says that pending has fallen to wakeAt.
	room chan struct{}

	// delivering is held around calls of deliver. It is locked before mu.
	delivering sync.Mutex

	// committing is held around a commit, and guards the next two fields. It is locked before mu.
	committing    sync.Mutex
	metadataLimit int
	// trimmed is the position before which the replay topic was deleted.
	trimmed progress

	mu         sync.Mutex
	partitions map[partitionID]*partition
	// member is nil until the group has given this instance a partition.
	member *membership
	// pending counts the deliveries that are not acked, and bytes is the size of their bodies.
	pending, bytes int
	// wakeAt is negative while fetching does not wait for room.
	wakeAt          int
	uncommittedAcks int
	// commitPlanned says that a commit will follow the changes so far.
	commitPlanned bool
	// entered numbers the deliveries.
	entered int64
}

func (c *conn) Subscribe(ctx context.Context, sub provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if err := c.open(); err != nil {
		return nil, err
	}
	s, err := c.subscribe(ctx, sub, deliver)
	if err != nil {
		return nil, fmt.Errorf("kafka: subscribe to %s: %w", sub.Address, err)
	}
	return s, nil
}

func (c *conn) subscribe(ctx context.Context, sub provider.Subscription, deliver func(provider.Delivery)) (*consumer, error) {
	r, err := newRoute(sub.Channel, sub.Address)
	if err != nil {
		return nil, err
	}
	s := c.newConsumer(r, sub, deliver)
	if !r.isWildcard() {
		if err := c.ensure(ctx, channelTopic(sub.Channel, r.topics.String())); err != nil {
			return nil, err
		}
	}
	if s.group != "" {
		c.noteOwnGroup(sub)
	}
	if s.group != "" && !c.noCreate {
		// Without it the group still consumes, and finds the topic once a replay has made it.
		c.warn("preparing for replays", c.ensureLetterTopic(ctx, sub.Channel, s.replays))
	}
	first, err := c.firstOffsets(ctx, s, sub.Start)
	if err != nil {
		return nil, err
	}
	mustJoin := false
	if s.group != "" {
		err := c.storeFirst(ctx, s.group, first)
		if err != nil && !isRebalancing(err) {
			return nil, err
		}
		// With no commit a group reads from the beginning, so that start need not be awaited.
		mustJoin = err != nil && sub.Start.Policy != provider.StartDefault && sub.Start.Policy != provider.StartAll
	}
	s.first = first
	if err := s.start(sessionTimeout(sub.AckWait)); err != nil {
		return nil, err
	}
	if mustJoin {
		if err := s.commitStart(ctx, first); err != nil {
			c.warn("closing a consumer", s.Close(ctx))
			return nil, err
		}
	}
	close(s.ready)
	return s, nil
}

func (c *conn) newConsumer(r route, sub provider.Subscription, deliver func(provider.Delivery)) *consumer {
	s := &consumer{
		conn:          c,
		route:         r,
		group:         r.groupID(sub.Group),
		clientID:      sub.ClientID,
		deliver:       deliver,
		monitor:       sub.Monitor,
		maxPending:    sub.MaxPending,
		ready:         make(chan struct{}),
		done:          make(chan struct{}),
		room:          make(chan struct{}, 1),
		metadataLimit: maxMetadata,
		partitions:    map[partitionID]*partition{},
		wakeAt:        -1,
	}
	if s.maxPending <= 0 {
		s.maxPending = math.MaxInt32
	}
	if sub.Group != "" {
		s.replays = replayTopic(sub.Channel, sub.Group, sub.Address.String())
	}
	if sub.Group != "" && sub.Ordered {
		s.letterTopics = []string{c.deadTopic(sub.Channel, sub.Group), sharedDeadTopic(sub.Channel)}
	}
	return s
}

func (s *consumer) start(timeout time.Duration) error {
	s.life, s.kill = context.WithCancel(s.conn.life)
	s.closing, s.close = context.WithCancel(s.life)
	s.stopped, s.stop = context.WithCancel(s.closing)
	err := s.conn.register(s)
	var first *session
	if err == nil {
		first, err = s.newSession(timeout)
	}
	if err != nil {
		s.conn.unregister(s)
		s.kill()
		close(s.done)
		return err
	}
	go s.run(first)
	return nil
}

// register refuses a second address on the topics of one group. Kafka would split
// the partitions between the two, and each would miss the other's share.
func (c *conn) register(s *consumer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.consumers {
		a := &s.route
		b := &other.route
		if s.group != "" && s.group == other.group && a.address.String() != b.address.String() &&
			(a.matches(b.topics.String()) || b.matches(a.topics.String())) {
			return fmt.Errorf("group %s already reads the topic %s as %s, and Kafka keeps one position for a group and a topic; name another group: %w",
				s.group, b.topics, b.address, provider.ErrUnsupported)
		}
	}
	c.consumers[s] = struct{}{}
	return nil
}

func (c *conn) unregister(s *consumer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.consumers, s)
}

func (c *conn) running() []*consumer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.consumers))
}

func (s *consumer) Stop() {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.stop()
}

func (s *consumer) Close(ctx context.Context) error {
	s.Stop()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.kill)()

	s.mu.Lock()
	for _, p := range s.partitions {
		p.release()
	}
	s.mu.Unlock()
	err := s.flush(ctx)
	s.conn.warn("acking signals", providerkit.Await(ctx, func() error {
		s.signalAcks.Wait()
		return nil
	}))
	s.close()
	<-s.done
	s.conn.unregister(s)
	if err != nil {
		return fmt.Errorf("kafka: group %s will repeat messages that were acked: %w", s.group, err)
	}
	return nil
}
