package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	commitInterval = 200 * time.Millisecond
	// lookInterval is how often a consumer asks for new topics and partitions.
	lookInterval = 2 * time.Second
)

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
	timeout    time.Duration
	lapse      *time.Timer
	// topics are those that the client reads. Only watch touches them.
	topics topicSet
}

func (s *consumer) newSession() (*session, error) {
	n := &session{consumer: s, timeout: s.sessionTimeout, topics: topicSet{}}
	n.ctx, n.end = context.WithCancelCause(s.closing)
	n.lapse = time.AfterFunc(time.Hour, n.lapsed)
	n.lapse.Stop()
	options := append(fetchOptions(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if s.group != "" {
		options = append(options, n.groupOptions()...)
	}
	if s.clientID != "" {
		options = append(options, kgo.ClientID(s.clientID))
	}
	var life context.Context
	life, n.disconnect = context.WithCancel(s.life)
	var err error
	if n.kafka, err = s.conn.newClient(life, options...); err != nil {
		n.end(err)
		n.disconnect()
		return nil, err
	}
	s.client.Store(n.kafka)
	return n, nil
}

func (s *consumer) run(n *session) {
	defer close(s.done)
	defer s.kill()
	for {
		err := n.serve()
		if s.stopped.Err() != nil {
			return
		}
		if longer := longerTimeout(s.sessionTimeout); errors.Is(err, kerr.InvalidSessionTimeout) && longer != s.sessionTimeout {
			s.sessionTimeout = longer
		} else {
			s.conn.warn("rejoining group "+s.group, err)
			select {
			case <-time.After(commitInterval):
			case <-s.stopped.Done():
				return
			}
		}
		if n, err = s.newSession(); err != nil {
			s.conn.warn("rejoining group "+s.group, err)
			return
		}
	}
}

// serve runs the session, and returns why it ended.
func (n *session) serve() error {
	fetching, stopFetching := context.WithCancel(n.ctx)
	defer stopFetching()
	defer context.AfterFunc(n.stopped, stopFetching)()

	var work sync.WaitGroup
	work.Go(func() { n.fetch(fetching, n.kafka) })
	work.Go(func() { n.watch(fetching) })
	if n.group != "" {
		work.Go(n.commitOften)
	}
	<-n.ctx.Done()
	n.dropAll()
	work.Wait()

	// Leaving spares the others the wait for the session's timeout.
	ctx, cancel := context.WithTimeout(n.life, 2*time.Second)
	defer cancel()
	if n.group != "" {
		if err := n.kafka.LeaveGroupContext(ctx); err != nil {
			n.conn.log.Debug("kafka: leaving group "+n.group, "error", err)
		}
	}
	n.disconnect()
	n.kafka.Close()
	n.lapse.Stop()
	n.dropAll()
	return context.Cause(n.ctx)
}

// watch adds topics and partitions as they appear. It matches names itself, as
// no regular expression of the client's could be refreshed on demand.
func (n *session) watch(ctx context.Context) {
	for ctx.Err() == nil {
		wait := lookInterval
		if err := n.refresh(ctx); err != nil && ctx.Err() == nil {
			n.conn.warn("looking for the topics of "+n.route.address.String(), err)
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
		return err
	}
	var added []string
	partitions := offsets{}
	for name, info := range topics {
		before, known := n.topics[name]
		if known && before.id != info.id {
			n.recreated(name)
			before = topicInfo{}
		}
		if info.partitions <= before.partitions {
			continue
		}
		n.topics[name], added = info, append(added, name)
		for index := before.partitions; index < info.partitions; index++ {
			id := partitionID{name, int32(index)}
			partitions[id] = n.firstOffset(id)
		}
	}
	switch {
	case len(added) == 0:
	case n.group == "":
		n.kafka.AddConsumePartitions(partitions.toClient())
	default:
		n.kafka.AddConsumeTopics(added...)
		n.kafka.ForceMetadataRefresh()
	}
	return nil
}

func (s *consumer) firstOffset(id partitionID) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if offset, ok := s.first[id]; ok {
		return offset
	}
	return earliest
}

// recreated forgets a topic whose name now belongs to a new one, with new offsets.
func (n *session) recreated(topic string) {
	n.mu.Lock()
	for id := range n.first {
		if id.topic == topic {
			delete(n.first, id)
		}
	}
	n.mu.Unlock()
	n.conn.forget(topic)
	if n.group == "" {
		n.kafka.PurgeTopicsFromClient(topic)
	} else {
		n.end(fmt.Errorf("topic %s was deleted and made again", topic))
	}
}
