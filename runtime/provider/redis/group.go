package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// standbyPause is how often a standby asks for an ordered group.
	standbyPause = 200 * time.Millisecond
	// longestLease bounds how long a dead member keeps its entries, whatever AckWait allows.
	longestLease = 10 * time.Second
	// longestRenewal bounds the time between renewals, which also find dead members.
	longestRenewal = time.Second
	// Under a backlog, up to directRun fetches of leastDirect entries or more bypass fetch.lua.
	directRun   = 8
	leastDirect = 32
	// standBy is lease.lua's answer while another member holds the group.
	standBy = -1
)

// group is a consumer group of a stream.
type group struct {
	name   groupName
	stream string
	// startID is the ID after which the group begins if it is new, as policy asks.
	startID, policy string
	mayCreate       bool
}

func (p *connection) findGroup(ctx context.Context, s provider.Subscription) (group, error) {
	stream, err := p.streamFor(ctx, s.Channel, s.Address.String())
	if err != nil {
		return group{}, err
	}
	startID, err := p.startID(ctx, stream, s.Address, s.Start)
	policy := fmt.Sprint(s.Start.Policy, " ", s.Start.Sequence, " ", s.Start.Time.UnixMilli())
	return group{name: groupOf(s), stream: stream, startID: startID, policy: policy, mayCreate: !p.config.NoCreate}, err
}

func (g group) create(ctx context.Context, client *goredis.Client, subscribing bool) error {
	keys := []string{g.stream, g.name.replaysKey(), g.name.key("start")}
	exists, err := createGroupScript.Run(ctx, client, keys, string(g.name), g.startID, g.policy, g.mayCreate, subscribing).Bool()
	if err != nil {
		return fmt.Errorf("stream %s and the keys %s: %w", g.stream, g.name.key("*"), err)
	}
	if !exists {
		return fmt.Errorf("stream %s has no group %s: %w", g.stream, g.name, provider.ErrNoCreate)
	}
	return nil
}

func (g group) membersKey() string { return g.name.key("members") }

// keys returns what lease.lua and fetch.lua take.
func (g group) keys() []string {
	return []string{g.stream, g.name.replaysKey(), g.membersKey(), missedKey(g.stream)}
}

// member is a consumer that belongs to a group. It reads in sessions, one after another.
type member struct {
	*consumer
	group group
	acks  *ackQueue

	mu sync.Mutex
	// name is that of the latest session, until the server has heard of its end.
	name string
}

// session lasts as long as one lease. Any failure ends it, since a reply that
// was lost may have held entries, which only a new session gets again.
type session struct {
	*member
	name   string
	lease  *providerkit.Lease
	window *window
	// directReads is how many fetches may yet bypass fetch.lua.
	directReads int
}

func (p *connection) joinGroup(ctx context.Context, c *consumer) error {
	g, err := p.findGroup(ctx, c.Subscription)
	if err != nil {
		return err
	}
	m := &member{consumer: c, group: g, acks: newAckQueue(c.client, g)}
	c.leave = func(ctx context.Context) {
		// By the end of the lease the server takes the entries back unasked.
		ctx, cancel := context.WithTimeout(ctx, m.leaseTime())
		defer cancel()
		if err := providerkit.Await(ctx, func() error { return m.giveBack(ctx) }); err != nil {
			p.config.Logger.Warn("could not leave a group; its last events may be delivered again", "group", c.Group, "error", err)
		}
	}
	current, err := m.startSession(ctx)
	if err != nil {
		return err
	}
	c.keepRunning(func() (err error) {
		if current == nil {
			current, err = m.startSession(c.fetching)
		}
		if current != nil {
			err = current.read()
			current = nil
		} else if err == nil {
			providerkit.Sleep(c.fetching, standbyPause)
		}
		return err
	})
	return nil
}

func (m *member) runLease(ctx context.Context, name, action string) (int64, error) {
	answer, err := leaseScript.Run(ctx, m.client, m.group.keys(), string(m.group.name), name, action, m.leaseTime().Milliseconds()).Int64()
	if answer > 0 {
		m.Monitor.Missed(uint64(answer), fmt.Errorf("they were trimmed from stream %s before the group had handled them", m.group.stream))
	}
	return answer, err
}

func (m *member) leaseTime() time.Duration { return min(m.AckWait, longestLease) }

// leaseEnd is a little before the server's, so that the two clocks may differ in rate.
func (m *member) leaseEnd(asked time.Time) time.Time { return asked.Add(m.leaseTime() * 19 / 20) }

// startSession returns nil and no error while another member holds the group.
func (m *member) startSession(ctx context.Context) (*session, error) {
	if err := m.giveBack(ctx); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.group.create(ctx, m.client, true); err != nil {
		return nil, err
	}
	m.name = rand.Text()
	if m.Ordered {
		m.name = "ordered-" + m.name
	}
	asked := time.Now()
	answer, err := m.runLease(ctx, m.name, "start")
	if err != nil {
		return nil, err
	}
	if answer == standBy {
		m.name = ""
		return nil, nil
	}
	s := &session{member: m, name: m.name, lease: providerkit.NewLease(m.life, m.leaseEnd(asked)), window: newWindow(m.MaxPending)}
	m.running.Go(func() { s.lease.End(s.keepRenewing()) })
	m.running.Go(func() { s.lease.End(m.acks.keepSending(s.lease)) })
	return s, nil
}

// giveBack sends the acks of the latest session, whose lease has ended here, and ends it in the server too.
func (m *member) giveBack(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.name == "" {
		return nil
	}
	if err := m.acks.send(ctx); err != nil {
		return err
	}
	if _, err := m.runLease(ctx, m.name, "end"); err != nil {
		return err
	}
	m.name = ""
	return nil
}

func (s *session) keepRenewing() error {
	for providerkit.Sleep(s.lease, min(s.AckWait/5, longestRenewal)) {
		asked := time.Now()
		if _, err := s.runLease(s.lease, s.name, "renew"); err != nil {
			return err
		}
		s.lease.Renew(s.leaseEnd(asked))
	}
	return nil
}

// read delivers until the session ends or the consumer stops. After a stop the lease goes on.
func (s *session) read() error {
	// A silent server holds a read for longer than the lease lasts.
	defer context.AfterFunc(s.lease, func() {
		if s.fetching.Err() == nil {
			s.Monitor.Failing(connectionPart, context.Cause(s.lease))
		}
	})()
	for s.fetching.Err() == nil {
		if err := s.fetch(); err != nil {
			s.lease.End(err)
			return context.Cause(s.lease)
		}
		s.Monitor.Working(connectionPart)
	}
	return nil
}

// fetch delivers one batch, or waits a while for one.
func (s *session) fetch() error {
	room, err := s.window.room(s.lease)
	if err != nil || s.fetching.Err() != nil {
		return err
	}
	if s.directReads > 0 && room >= leastDirect {
		return s.fetchDirectly(room)
	}
	keys := s.group.keys()
	reply, err := fetchScript.Run(s.lease, s.client, keys, string(s.group.name), s.name, room).Slice()
	if err != nil {
		return err
	}
	for _, e := range parseEntries(reply[1]) {
		s.deliver(e.id, e.replay(s.Address.String()))
	}
	events := parseEntries(reply[0])
	for _, e := range events {
		s.deliver(e.id, e.incoming(s.group.stream))
	}
	s.directReads = 0
	if backlog := len(events) == room && events[room-1].deliveries == 1; backlog {
		s.directReads = directRun
	}
	if idle := len(reply) > 2; !idle {
		return nil
	}
	// A script cannot block, and XREADGROUP outside of one needs a check after it. So this read only waits.
	streams := []string{keys[0], keys[1], fmt.Sprint(reply[2]), fmt.Sprint(reply[3])}
	err = s.client.XRead(s.lease, &goredis.XReadArgs{Streams: streams, Count: 1, Block: longestBlock}).Err()
	if errors.Is(err, goredis.Nil) {
		return nil
	}
	return err
}

// fetchDirectly delivers new entries of the stream. It spares the server the copy that a script makes of each.
func (s *session) fetchDirectly(room int) error {
	pipe := s.client.Pipeline()
	read := pipe.Do(s.lease, "xreadgroup", "group", string(s.group.name), s.name, "count", room, "streams", s.group.stream, ">")
	confirmation := confirmScript.Eval(s.lease, pipe, s.group.keys(), string(s.group.name), s.name)
	if _, err := pipe.Exec(s.lease); errors.Is(err, goredis.Nil) {
		s.directReads = 0
		return confirmation.Err()
	} else if err != nil {
		return err
	}
	s.directReads--
	for _, e := range parseRead(read.Val()) {
		s.deliver(e.id, e.incoming(s.group.stream))
	}
	return nil
}

func (s *session) deliver(id string, message provider.Incoming) {
	s.outlet.Deliver(&groupDelivery{delivery: s.window.hold(s.lease, message), session: s, id: id})
}
