package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// rejoinPause lies between one session and the next.
	rejoinPause = 200 * time.Millisecond
	// leaveTimeout bounds the request to leave a group.
	leaveTimeout = 2 * time.Second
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
	// timeout is the group's session timeout.
	timeout     time.Duration
	health      *fetchHealth
	connections connections
	// fetching ends with ctx, or when the consumer stops.
	fetching     context.Context
	stopFetching context.CancelFunc

	topicWatch, signalWatch, commits, renewals, fetchCuts task
	hurryUntil                                            atomic.Pointer[time.Time]
	// enteredAtLastRenewal is guarded by the consumer's mutex.
	enteredAtLastRenewal int64
	// settled is the generation in which the client last got its partitions, or noGeneration once it rejoins.
	settled atomic.Int32
	// polls grows before and after each poll, so it is odd while the client is waiting for records.
	polls atomic.Int64

	// topics are those that the client reads. Only watch changes them, under the consumer's mutex.
	topics topicSet
	// offsetsMoved says that the client has looked up an offset, as it does when its own was deleted.
	offsetsMoved atomic.Bool
	// pollsAtLastLook belongs to watch.
	pollsAtLastLook int64
}

func (s *consumer) newSession(timeout time.Duration) (*session, error) {
	n := &session{consumer: s, timeout: timeout, health: newFetchHealth(), topics: topicSet{}}
	n.ctx, n.end = context.WithCancelCause(s.closing)
	n.fetching, n.stopFetching = context.WithCancel(n.ctx)
	n.connections.open = map[connectionID]*connection{}
	n.settled.Store(noGeneration)
	n.topicWatch.run = n.watch
	n.signalWatch.run = n.watchSignals
	n.signalWatch.pause = signalPause
	n.commits.run = n.commitChanges
	n.commits.pause = commitPause
	n.renewals.run = n.renew
	n.fetchCuts.run = n.cutFetches

	options := append(fetchOptions(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.WithHooks(n),
		kgo.KeepRetryableFetchErrors(),
		kgo.MetadataMaxAge(5*time.Minute), // watch asks for a refresh when something has changed
	)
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
	s.session.Store(n)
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
	defer context.AfterFunc(n.stopped, n.stopFetching)()
	n.topicWatch.runNow()
	if n.group != "" {
		n.commits.runNow() // which withdraws what an earlier session has reported
		n.signalWatch.runNow()
	}
	n.fetch(n.fetching)
	<-n.ctx.Done()
	n.dropAll()
	n.topicWatch.stop()
	n.signalWatch.stop()
	n.commits.stop()
	n.fetchCuts.stop()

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
	n.renewals.stop()
	return context.Cause(n.ctx)
}
