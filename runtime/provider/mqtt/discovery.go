package mqtt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// answerWait is how long a group's members get to answer a newcomer, where the broker retains no cards.
const answerWait = 500 * time.Millisecond

// rosterID differs for instances whose documents give other client ids, since those have other sessions.
func (p *plan) rosterID() string { return groupID(p.group, p.client.binding.ClientID) }

func (p *plan) rosterTopic(s service) string {
	return p.client.branch(membersBranch, s) + p.rosterID() + "/"
}

// leaderTopic retains the name of the group's first member, so that its card can be read where a wildcard gets none.
func (p *plan) leaderTopic() string {
	return p.client.branch(membersBranch, p.service) + "leader/" + p.rosterID()
}

// chooseRoster returns the topic of the group's cards. That of format 1 is used where the
// user may, so that instances of an older release and of this one see each other.
func (p *plan) chooseRoster(ctx context.Context) (string, error) {
	shared, err := p.client.mayUse(ctx, p.service, p.rosterTopic(noService)+"probe/"+randomToken())
	if shared {
		return p.rosterTopic(noService), nil
	}
	return p.rosterTopic(p.service), err
}

// leaderCard returns the topic of the leader's card in a roster, or "" if no leader is known.
func (p *plan) leaderCard(ctx context.Context, s *serviceConn, roster string) (string, error) {
	name, err := s.retainedAt(ctx, p.leaderTopic())
	if len(name) != digestLength || checkTopic("", string(name)) != nil {
		return "", err
	}
	return roster + string(name), nil
}

// hasMembers reports whether an instance of the group runs.
func (p *plan) hasMembers(ctx context.Context) (bool, error) {
	s, err := p.client.service(ctx, p.service)
	if err != nil {
		return false, err
	}
	roster, err := p.chooseRoster(ctx)
	if err != nil {
		return false, err
	}
	// An instance with fewer rights than this program has its card under the service.
	rosters := []string{roster}
	if own := p.rosterTopic(p.service); own != roster {
		rosters = append(rosters, own)
	}
	for _, roster := range rosters {
		if found, err := p.hasCards(ctx, s, roster); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (p *plan) hasCards(ctx context.Context, s *serviceConn, roster string) (bool, error) {
	cards := roster + "+"
	switch s.retention {
	case retainsNothing:
		return askForCards(ctx, s, roster)
	case retainsByName:
		var err error
		cards, err = p.leaderCard(ctx, s, roster)
		if cards == "" {
			return false, err
		}
	}
	found, err := s.retained(ctx, cards)
	return len(found) > 0, err
}

// askForCards plays a newcomer for a moment, and reports whether a member answers.
func askForCards(ctx context.Context, s *serviceConn, roster string) (bool, error) {
	own := roster + randomToken()
	answered := make(chan struct{}, 1)
	err := s.watch(ctx, []string{roster + "+"}, func(ctx context.Context) error {
		if err := s.publish(ctx, newPacket(own, card{}.encode(), false)); err != nil {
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
