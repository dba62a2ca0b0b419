package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// The client learns that it is out of its group only once it reaches the broker
// again, and by then another instance may have been handling the same keys. It
// does not show the answers to its heartbeats, and sends none while it rejoins.
// So a session sends heartbeats of its own, and each one that the coordinator
// accepts renews a lease for one session timeout. Those of all sessions share a
// connection, and so cost far less than the client's, which can then be rare.

const (
	busyHeartbeatInterval = 500 * time.Millisecond
	idleHeartbeatInterval = 2 * time.Second
	noGeneration          = -1
)

var errSessionExpired = errors.New("the group's coordinator did not answer within the session timeout")

// membership is the time for which one member id is sure to be in the group.
type membership struct {
	lease    *providerkit.Lease
	memberID string
}

// partitionLease ends when its partition is released, or with the membership.
type partitionLease struct {
	context.Context
	membership *providerkit.Lease
}

// Err reads the clock through the membership's lease, whose end also ends this one.
func (l *partitionLease) Err() error {
	if err := l.membership.Err(); err != nil {
		return err
	}
	return l.Context.Err()
}

// newLease returns the lease for a partition. The caller holds s.mu.
func (s *consumer) newLease() (context.Context, context.CancelFunc) {
	if s.member == nil {
		return context.WithCancel(context.Background())
	}
	ctx, end := context.WithCancel(s.member.lease)
	return &partitionLease{ctx, s.member.lease}, end
}

// planRenewal is quick for a member that has work, since a rebalance waits for
// each member's next heartbeat. The caller holds n.mu.
func (n *session) planRenewal() {
	interval := min(n.timeout/3, idleHeartbeatInterval)
	if n.pending > 0 || n.entered != n.enteredAtLastRenewal {
		interval = min(n.timeout/6, busyHeartbeatInterval)
	}
	n.enteredAtLastRenewal = n.entered
	n.renewals.runBy(nextTick(interval))
}

// confirmMembership starts the lease, unless it runs already.
func (n *session) confirmMembership() error {
	memberID, _ := n.kafka.GroupMetadata()
	n.mu.Lock()
	current := n.member
	n.mu.Unlock()
	if current != nil && current.memberID != memberID {
		return kerr.UnknownMemberID
	}
	if current != nil {
		return nil
	}

	ctx, cancel := context.WithTimeout(n.ctx, n.timeout)
	defer cancel()
	until, err := n.heartbeat(ctx, memberID)
	if err != nil {
		return err
	}
	member := &membership{lease: providerkit.NewLease(n.ctx, until), memberID: memberID}
	context.AfterFunc(member.lease, func() {
		if errors.Is(context.Cause(member.lease), providerkit.ErrLeaseExpired) {
			n.end(errSessionExpired)
		}
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.member = member
	n.planRenewal()
	return nil
}

// renew is the task that keeps the lease alive.
func (n *session) renew() {
	n.mu.Lock()
	member := n.member
	n.mu.Unlock()
	if member == nil || member.lease.Err() != nil {
		return
	}
	until, err := n.heartbeat(member.lease, member.memberID)
	if err == nil {
		member.lease.Renew(until)
	} else if errors.Is(err, kerr.UnknownMemberID) {
		n.end(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.planRenewal()
}

// heartbeat returns the time until which the coordinator will keep the member.
func (n *session) heartbeat(ctx context.Context, memberID string) (until time.Time, err error) {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = n.group
	request.MemberID = memberID
	_, request.Generation = n.kafka.GroupMetadata()
	sent := time.Now()
	response, err := request.RequestWith(ctx, n.conn.heartbeats)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.RebalanceInProgress):
		// The member keeps its partitions until it gives them up. The group need not wait for the client's heartbeat.
		n.rejoin(request.Generation)
	case err != nil:
		return time.Time{}, fmt.Errorf("heartbeat: %w", err)
	}
	return sent.Add(n.timeout), nil
}

// rejoin has the client leave a generation for the next. It leaves alone a client
// that is rejoining already, which would then start another rebalance.
func (n *session) rejoin(generation int32) {
	if generation != noGeneration && n.settled.CompareAndSwap(generation, noGeneration) {
		n.kafka.ForceRebalance()
	}
}

// dropAll ends every lease with no commit, as the partitions may have new holders.
func (s *consumer) dropAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, p := range s.partitions {
		p.release()
		delete(s.partitions, id)
	}
	if s.member != nil {
		s.member.lease.End(context.Canceled)
		s.member = nil
	}
}
