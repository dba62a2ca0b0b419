package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	beatsPerTTL = 4
	// setupTries is how often a session is tried before Subscribe or Provision gives up.
	setupTries = 5
)

var errSilent = errors.New("the broker has fallen silent")

// member is an instance of a group whose sessions have fixed client ids. The
// broker lets one client hold a session, which is what keeps order; the roster
// only tells the instances who should, so that they do not evict each other for ever.
type member struct {
	*providerkit.Outlet
	plan  *plan
	log   *slog.Logger
	name  string
	terms *providerkit.Keeper[*term]
	// joined takes the outcome of the first start.
	joined chan error
	// hadSession is set once the group's sessions are known to exist.
	hadSession atomic.Bool
}

func join(ctx context.Context, p *plan, outlet *providerkit.Outlet, log *slog.Logger) (provider.Consumer, error) {
	m := &member{Outlet: outlet, plan: p, log: log, name: randomToken(), joined: make(chan error, 1)}
	var err error
	if m.terms, err = providerkit.Keep(ctx, log, m.begin); err != nil {
		return nil, err
	}
	select {
	case err = <-m.joined:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, m.Close(ctx))
	}
	return m, nil
}

func (m *member) report(err error) {
	select {
	case m.joined <- err:
	default:
	}
}

func (m *member) Close(ctx context.Context) error {
	m.Stop()
	t := m.terms.Stop()
	stop := context.AfterFunc(ctx, func() { t.Abort(ctx.Err()) })
	defer stop()
	// The sessions go first, or the next owner would evict them with acks unsent.
	t.resign()
	<-t.done
	if t.Context().Err() == nil {
		if err := t.retain(ctx, t.roster.topic+m.name, nil); err != nil {
			t.Abort(err) // the will clears the card
		}
	}
	t.close(ctx)
	return nil
}

// term is a member's time on one roster connection, whose will strikes it off.
type term struct {
	connection
	member *member
	roster *roster
	card   card
	resign context.CancelFunc
	done   chan struct{}
	// seated takes the number of a seat whose session is subscribed.
	seated chan int
}

func (m *member) begin(ctx context.Context) (*term, error) {
	c, ttl := m.plan.client, max(m.plan.ackWait, 2*time.Second)
	t := &term{member: m, roster: newRoster(m.plan.rosterTopic(), m.name), card: card{ttl: ttl}, done: make(chan struct{}), seated: make(chan int)}
	var err error
	t.connection, err = c.connect(ctx, hello{
		id: c.clientID(m.name), keepAlive: ttl * 2 / 3, receive: t.roster.receive,
		will: &packet{Message: provider.Message{Address: t.roster.topic + m.name}, retain: true},
	})
	if err != nil {
		return nil, err
	}
	if err = t.subscribe(ctx, t.roster.topic+"+", 0, retainedAlways); err == nil {
		err = t.announce(ctx)
	}
	if err == nil {
		select {
		case <-t.roster.echoed:
		case <-time.After(providerkit.SetupTimeout):
			err = fmt.Errorf("the broker passes nothing on under %s", t.roster.topic)
		case <-t.Context().Done():
			err = providerkit.ErrLost
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		t.Abort(err)
		t.close(ctx)
		return nil, err
	}
	t.card.rank = t.roster.nextRank()
	_ = t.announce(ctx) // a lost connection ends the term
	serving, resign := context.WithCancel(t.Context())
	t.resign = resign
	go t.serve(serving)
	return t, nil
}

// announce ends the term if the broker does not answer, so that an owner which is
// cut off lets go before the others give it up. Paho's keep-alive would notice later.
func (t *term) announce(ctx context.Context) error {
	defer time.AfterFunc(t.card.ttl*2/3, func() { t.Abort(errSilent) }).Stop()
	return t.retain(ctx, t.roster.topic+t.member.name, t.card.encode())
}

// serve holds the seats that fall to this member, as members come and go.
func (t *term) serve(ctx context.Context) {
	defer close(t.done)
	var sitting sync.WaitGroup
	defer sitting.Wait()
	beat := time.NewTicker(t.card.ttl / beatsPerTTL)
	defer beat.Stop()
	leave := make([]context.CancelFunc, t.member.plan.seats)
	subscribed := make([]bool, len(leave))
	for {
		position, members, firstReady := t.roster.place(t.card)
		settled := true
		for seat := range leave {
			mine := seat%members == position
			if mine && leave[seat] == nil {
				held, cancel := context.WithCancel(ctx)
				leave[seat] = cancel
				sitting.Go(func() { t.sit(held, seat) })
			} else if !mine && leave[seat] != nil {
				leave[seat]()
				leave[seat] = nil
			}
			settled = settled && (!mine || subscribed[seat])
		}
		becameReady := !t.card.ready && settled && (position == 0 || firstReady)
		if t.card.ready = t.card.ready || becameReady; becameReady || t.roster.struckOff() {
			_ = t.announce(ctx) // the next beat tries again
		}
		if becameReady {
			t.member.hadSession.Store(true)
			t.member.report(nil)
		}
		select {
		case <-ctx.Done():
			return
		case <-t.roster.changed:
		case seat := <-t.seated:
			subscribed[seat] = true
		case <-beat.C:
			_ = t.announce(ctx) // the next beat tries again
			for _, name := range t.roster.expire() {
				_ = t.retain(ctx, t.roster.topic+name, nil) // whoever joins next tries again
			}
		}
	}
}

// sit holds a seat's session until ctx ends.
func (t *term) sit(ctx context.Context, seat int) {
	m := t.member
	var pause providerkit.Backoff
	for failures := 0; ctx.Err() == nil; pause.Wait(ctx) {
		r, err := m.plan.open(ctx, seat, m.Outlet)
		if err != nil {
			if failures++; failures >= setupTries && ctx.Err() == nil {
				m.log.Warn("cannot open the group's session", "cause", err)
				m.report(err)
			}
			continue
		}
		if m.plan.persistent && !r.resumed && m.hadSession.Load() {
			m.log.Error("the broker has lost the group's session, and with it the messages that were waiting")
		}
		select {
		case t.seated <- seat:
		case <-ctx.Done():
		}
		select {
		case <-r.Context().Done():
		case <-ctx.Done():
		}
		// The roster connection's end bounds the goodbye, and Close ends that at its deadline.
		r.close(t.Context())
	}
}
