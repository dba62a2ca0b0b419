package mqtt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// answerWait is how long a group's members get to answer a newcomer, where the broker retains no statuses.
const answerWait = 500 * time.Millisecond

// membersID differs for instances whose documents give other client ids, since those have other sessions.
func (p *plan) membersID() string { return groupID(p.group, p.client.binding.ClientID) }

func (p *plan) membersTopic(s service) string {
	return p.client.branch(membersBranch, s) + p.membersID() + "/"
}

// leaderTopic retains the name of the group's first member, so that its status can be read where a wildcard gets none.
func (p *plan) leaderTopic() string {
	return p.client.branch(membersBranch, p.service) + "leader/" + p.membersID()
}

// chooseMembersTopic returns the topic of the group's statuses. That of format 1 is used where the
// user may, so that instances of an older release and of this one see each other.
func (p *plan) chooseMembersTopic(ctx context.Context) (string, error) {
	shared, err := p.client.mayUse(ctx, p.service, p.client.branch(membersBranch, noService))
	if shared {
		return p.membersTopic(noService), nil
	}
	return p.membersTopic(p.service), err
}

// leaderStatusTopic returns the topic of the leader's status in a member list, or "" if no leader is known.
func (p *plan) leaderStatusTopic(ctx context.Context, s *serviceConn, members string) (string, error) {
	name, err := s.retainedAt(ctx, p.leaderTopic())
	if len(name) != digestLength || checkTopic("", string(name)) != nil {
		return "", err
	}
	return members + string(name), nil
}

// hasMembers reports whether an instance of the group runs.
func (p *plan) hasMembers(ctx context.Context) (bool, error) {
	s, err := p.client.service(ctx, p.service)
	if err != nil {
		return false, err
	}
	members, err := p.chooseMembersTopic(ctx)
	if err != nil {
		return false, err
	}
	// An instance with fewer rights than this program has its status under the service.
	lists := []string{members}
	if own := p.membersTopic(p.service); own != members {
		lists = append(lists, own)
	}
	for _, members := range lists {
		if found, err := p.hasStatus(ctx, s, members); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (p *plan) hasStatus(ctx context.Context, s *serviceConn, members string) (bool, error) {
	statuses := members + "+"
	switch s.retention {
	case retainsNothing:
		return askForStatus(ctx, s, members)
	case retainsByName:
		var err error
		statuses, err = p.leaderStatusTopic(ctx, s, members)
		if statuses == "" {
			return false, err
		}
	}
	found, err := s.retained(ctx, statuses)
	return len(found) > 0, err
}

// askForStatus plays a newcomer for a moment, and reports whether a member answers.
func askForStatus(ctx context.Context, s *serviceConn, members string) (bool, error) {
	own := members + randomToken()
	answered := make(chan struct{}, 1)
	err := s.watch(ctx, []string{members + "+"}, func(ctx context.Context) error {
		if err := s.publish(ctx, newPacket(own, memberStatus{}.encode(), false)); err != nil {
			return err
		}
		providerkit.Sleep(ctx, answerWait)
		received, err := s.flush(ctx)
		if slices.ContainsFunc(received, func(p *packet) bool { return p.Address != own && len(p.Body) > 0 }) {
			answered <- struct{}{}
		}
		return errors.Join(err, s.publish(ctx, newPacket(own, nil, false)))
	})
	return len(answered) > 0, err
}
