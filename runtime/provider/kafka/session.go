package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// lookInterval is how often a consumer asks for new topics and partitions.
	lookInterval = 2 * time.Second
	// rejoinPause lies between one session and the next.
	rejoinPause = 200 * time.Millisecond
	// leaveTimeout bounds the request to leave a group.
	leaveTimeout = 2 * time.Second
)

// errTopicDeleted ends a session whose offsets are those of a deleted topic.
var errTopicDeleted = errors.New("was deleted")

// session is one client of a consumer. A consumer replaces it when it can no
// longer be sure of its partitions, and resumes from the group's commits.
type session struct {
	*consumer
	kafka *kgo.Client
	// ctx ends when the session should, with the reason as its cause.
	ctx context.Context
	end context.CancelCauseFunc
	// disconnect ends the client's requests.
	disconnect context.CancelFunc
	// timeout is the group's session timeout.
	timeout time.Duration
	health  *fetchHealth
	// renewing has the goroutines that renew the membership's lease.
	renewing sync.WaitGroup
	// polls grows before and after each poll, so it is odd while the client is waiting for records.
	polls atomic.Int64

	// topics are those that the client reads. Only watch changes them, under the consumer's mutex.
	topics topicSet
	// pollsAtLastLook belongs to watch.
	pollsAtLastLook int64
}

func (s *consumer) newSession(timeout time.Duration) (*session, error) {
	n := &session{consumer: s, timeout: timeout, health: newFetchHealth(), topics: topicSet{}}
	n.ctx, n.end = context.WithCancelCause(s.closing)
	options := append(fetchOptions(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.WithHooks(n.health))
	if s.group != "" {
		options = append(options, n.groupOptions()...)
	}
	if s.clientID != "" {
		options = append(options, kgo.ClientID(s.clientID))
	}
	life, disconnect := context.WithCancel(s.life)
	client, err := s.conn.newClient(life, options...)
	if err != nil {
		n.end(err)
		disconnect()
		return nil, err
	}
	n.kafka = client
	n.disconnect = disconnect
	s.client.Store(client)
	return n, nil
}

// run serves one session after another, until the consumer stops or cannot go on.
func (s *consumer) run(n *session) {
	defer close(s.done)
	defer s.kill()
	for {
		cause := n.serve()
		if s.stopped.Err() != nil {
			return
		}
		var err error
		n, err = s.nextSession(n.timeout, cause)
		if err != nil {
			if s.stopped.Err() == nil {
				s.monitor.Failed(fmt.Errorf("kafka: group %s: %w", s.group, err))
			}
			return
		}
	}
}

// nextSession replaces a session that ended with cause, unless a new one would end so too.
func (s *consumer) nextSession(timeout time.Duration, cause error) (*session, error) {
	switch {
	case errors.Is(cause, kerr.InvalidSessionTimeout):
		longer := longerTimeout(timeout)
		if longer == timeout {
			return nil, cause
		}
		return s.newSession(longer)
	case isPermanent(cause):
		return nil, cause
	case isRebalancing(cause), errors.Is(cause, errTopicDeleted):
		s.conn.warn("rejoining group "+s.group, cause)
	default:
		s.monitor.Failing(partGroup, fmt.Errorf("kafka: group %s: %w", s.group, cause))
	}
	if !providerkit.Sleep(s.stopped, rejoinPause) {
		return nil, s.stopped.Err()
	}
	return s.newSession(timeout)
}

// serve runs the session, and returns why it ended.
func (n *session) serve() error {
	fetching, stopFetching := context.WithCancel(n.ctx)
	defer stopFetching()
	defer context.AfterFunc(n.stopped, stopFetching)()

	var work sync.WaitGroup
	work.Go(func() { n.fetch(fetching) })
	work.Go(func() { n.watch(fetching) })
	if n.group != "" {
		work.Go(n.commitLoop)
	}
	if n.letterTopics != nil {
		work.Go(func() { n.watchSignals(fetching) })
	}
	<-n.ctx.Done()
	n.dropAll()
	work.Wait()

	// Leaving spares the others the wait for the session's timeout.
	ctx, cancel := context.WithTimeout(n.life, leaveTimeout)
	defer cancel()
	if n.group != "" {
		if err := n.kafka.LeaveGroupContext(ctx); err != nil {
			n.conn.log.Debug("kafka: leaving group "+n.group, "error", err)
		}
	}
	n.disconnect()
	n.kafka.Close()
	// The client may have been given partitions while it was leaving.
	n.dropAll()
	n.renewing.Wait()
	return context.Cause(n.ctx)
}

// watch adds topics and partitions as they appear, and reports on those that are read.
// It matches names itself, as no regular expression of the client's could be refreshed on demand.
func (n *session) watch(ctx context.Context) {
	for ctx.Err() == nil {
		wait := lookInterval
		err := n.refresh(ctx)
		n.report(partTopics, err)
		if err != nil {
			wait /= 4
		}
		select {
		case <-n.look:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func (n *session) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topics, err := n.conn.topicsOf(ctx, &n.route, n.replays)
	if err != nil {
		return fmt.Errorf("look up %s: %w", n.route.topics, err)
	}
	for name, before := range n.topics {
		// A consumer with no group has nothing to do until the name is used again.
		if now, exists := topics[name]; now.id != before.id && (exists || n.group != "") {
			n.dropDeleted(ctx, name)
		}
	}
	if n.ctx.Err() != nil {
		return nil
	}
	n.consumeNew(topics)
	n.report(partFetch, n.health.check(topics, n.reads))
	n.findDeleted(ctx, topics)
	return n.checkTopics(ctx, topics)
}

// consumeNew has the client read the topics and partitions that it does not read yet.
func (n *session) consumeNew(topics topicSet) {
	var added []string
	partitions := offsets{}
	n.mu.Lock()
	for name, info := range topics {
		before := n.topics[name]
		if info.partitions <= before.partitions {
			continue
		}
		n.topics[name] = info
		added = append(added, name)
		if n.group != "" {
			continue // the group assigns the partitions
		}
		for index := before.partitions; index < info.partitions; index++ {
			id := partitionID{name, int32(index)}
			partitions[id] = n.take(id, n.firstCommit(id).progressIn(info.id)).next
		}
	}
	n.mu.Unlock()
	switch {
	case len(added) == 0:
	case n.group == "":
		n.kafka.AddConsumePartitions(partitions.toClient())
	default:
		n.kafka.AddConsumeTopics(added...)
		n.kafka.ForceMetadataRefresh()
	}
}

// firstCommit stands in for the commit of a partition that has none.
func (s *consumer) firstCommit(id partitionID) commit {
	if first, ok := s.first[id]; ok {
		return first
	}
	return commit{offset: earliest}
}

// dropDeleted stops reading a deleted topic, so that one which takes its name is read from its beginning.
func (n *session) dropDeleted(ctx context.Context, topic string) {
	n.conn.forget(topic)
	if n.group != "" {
		n.conn.warn("committing after topic "+topic+" was deleted", n.flush(ctx))
		n.end(fmt.Errorf("topic %s %w", topic, errTopicDeleted))
		return
	}
	n.kafka.PurgeTopicsFromClient(topic)
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.topics, topic)
}

// noteReplaced acts on a fetch which shows that the client's topic is not the one that has the name.
// The client never takes up another id for a name.
func (n *session) noteReplaced(topic string) {
	if n.group == "" {
		wake(n.look)
		return
	}
	n.end(fmt.Errorf("topic %s %w", topic, errTopicDeleted))
}
