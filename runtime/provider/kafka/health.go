package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The parts of a consumer that it reports on.
const (
	partGroup   = "group"
	partTopics  = "topics"
	partFetch   = "fetch"
	partCommit  = "commit"
	partSignals = "signals for waiting events"
)

// fetchErrorLife is how long a broker's refusal counts. The client repeats a
// refused fetch sooner than that, and says nothing when one succeeds with no records.
const fetchErrorLife = fetchWait + 2*time.Second

// An error that the client retries, as when a leader moves, counts only once it has come so often and for so long.
const (
	toleratedErrors = 5
	toleratedTime   = 5 * time.Second
)

// fetchHealth collects what keeps a session's client from fetching.
type fetchHealth struct {
	mu sync.Mutex
	// unreachable has the error of each broker to which the last connection failed, by its id.
	unreachable map[int32]error
	failures    map[partitionID]fetchFailure
	// failing says that the last check found a failure.
	failing bool
}

type fetchFailure struct {
	err error
	// count is the number of errors in a row, from since until at.
	count     int
	since, at time.Time
}

func (f fetchFailure) mayPass() bool {
	return kerr.IsRetriable(f.err) && (f.count <= toleratedErrors || f.at.Sub(f.since) < toleratedTime)
}

func newFetchHealth() *fetchHealth {
	return &fetchHealth{unreachable: map[int32]error{}, failures: map[partitionID]fetchFailure{}}
}

func (h *fetchHealth) noteConnect(broker int32, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		delete(h.unreachable, broker)
	} else if !errors.Is(err, context.Canceled) {
		h.unreachable[broker] = err
	}
}

// noteRecords records that a fetch has worked.
func (h *fetchHealth) noteRecords(id partitionID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.failures, id)
}

// noteError adds an error to those of a partition.
func (h *fetchHealth) noteError(id partitionID, err error) fetchFailure {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.failures[id]
	if time.Since(f.at) > fetchErrorLife {
		f = fetchFailure{since: time.Now()}
	}
	f.err = err
	f.count++
	f.at = time.Now()
	h.failures[id] = f
	return f
}

// check returns why one of the partitions that are read cannot be fetched.
func (h *fetchHealth) check(topics topicSet, reads func(partitionID) bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.findFailure(topics, reads)
	h.failing = err != nil
	return err
}

func (h *fetchHealth) isFailing() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failing
}

func (h *fetchHealth) findFailure(topics topicSet, reads func(partitionID) bool) error {
	maps.DeleteFunc(h.failures, func(id partitionID, f fetchFailure) bool {
		// After an error of its own, such as a batch that it cannot decompress, the client may not try again.
		_, repeats := errors.AsType[*kerr.Error](f.err)
		return time.Since(f.at) > fetchErrorLife && (repeats || !reads(id))
	})
	for id, f := range h.failures {
		if f.mayPass() {
			continue
		}
		if id.topic == "" {
			return f.err
		}
		return fmt.Errorf("%v: %w", id, f.err)
	}
	for name, info := range topics {
		for index, leader := range info.leaders {
			id := partitionID{name, int32(index)}
			err := h.unreachable[leader]
			if leader == noLeader {
				err = kerr.LeaderNotAvailable
			}
			if err != nil && reads(id) {
				return fmt.Errorf("%v: %w", id, err)
			}
		}
	}
	return nil
}

// report tells the monitor that a part works, or why it does not.
func (n *session) report(part string, err error) {
	switch {
	case n.ctx.Err() != nil || n.stopped.Err() != nil:
		// Requests fail because the session ends, which is no news.
	case err == nil:
		n.monitor.Working(part)
	default:
		n.monitor.Failing(part, fmt.Errorf("kafka: %w", err))
	}
}

// noteFetchError sorts an error from a poll.
func (n *session) noteFetchError(id partitionID, err error) {
	if _, reported := errors.AsType[*kgo.ErrGroupSession](err); reported {
		return
	}
	if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
		// The client goes on from where the broker's log now ends.
		n.conn.log.Error("kafka: the broker has lost records", "error", err)
		return
	}
	n.topicWatch.runBy(nextTick(retryInterval))
	if errors.Is(err, kerr.LeaderNotAvailable) {
		return // the watch reports this, and sees at once when it is over
	}
	failure := n.health.noteError(id, err)
	if failure.mayPass() {
		n.hurryFetches() // the client leaves the partition out of them for a moment
		return
	}
	n.report(partFetch, n.health.check(nil, n.reads))
	if errors.Is(err, kerr.UnknownTopicID) {
		n.noteReplaced(id.topic)
	}
}

// reads reports whether this instance is the one to fetch a partition.
func (s *consumer) reads(id partitionID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.group == "" && id.topic != "" || s.partitions[id] != nil
}

// checkTopics returns why a subscription has no topic to read.
func (n *session) checkTopics(ctx context.Context, topics topicSet) error {
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(topics)), n.route.matches):
		return nil
	case n.route.isWildcard():
		return n.conn.checkVisible(ctx, &n.route)
	}
	return fmt.Errorf("topic %s %w", n.route.topics, errNoTopic)
}

// OnGroupManageError is the client's hook for a failure to join or stay in the
// group. The client tries again, unless the session ends here.
func (n *session) OnGroupManageError(err error) {
	switch {
	case errors.Is(err, kerr.InvalidSessionTimeout), isPermanent(err):
		n.end(err)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		n.report(partGroup, fmt.Errorf("group %s has members that do not use the assignor %s; "+
			"pass theirs to kafka.Dialer with kgo.Balancers, or name another group: %w", n.group, n.assignors(), err))
	case !isRebalancing(err):
		n.report(partGroup, fmt.Errorf("group %s: %w", n.group, err))
	}
}

func (n *session) assignors() string {
	balancers, _ := n.kafka.OptValue(kgo.Balancers).([]kgo.GroupBalancer)
	var names []string
	for _, b := range balancers {
		names = append(names, b.ProtocolName())
	}
	return strings.Join(names, " or ")
}

// isPermanent reports whether the broker refuses a group in a way that no retry can change.
func isPermanent(err error) bool { return isAny(err, kerr.InvalidGroupID, kerr.UnsupportedVersion) }
