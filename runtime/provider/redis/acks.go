package redis

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// ackPause lets acks gather, so that many share one command.
const ackPause = 2 * time.Millisecond

// groupDelivery is an entry that is pending in a group.
type groupDelivery struct {
	delivery
	session *session
	id      string
	raised  atomic.Bool
}

// Ack implements [provider.Delivery].
func (d *groupDelivery) Ack() {
	a := ack{id: d.id, replay: d.message.Replay}
	if d.message.Deliveries > 1 || d.raised.Load() {
		a.crashField = d.crashField()
	}
	d.session.acks.add(a)
	d.delivery.Ack()
}

func (d *groupDelivery) crashField() string {
	if d.message.Replay {
		return "replay " + d.id
	}
	return d.id
}

// RaiseCrashCount implements [provider.CrashCounter].
func (d *groupDelivery) RaiseCrashCount(ctx context.Context) (int, error) {
	if err := d.session.acks.send(ctx); err != nil {
		return 0, err
	}
	d.raised.Store(true)
	return d.changeCrashCount(ctx, 1)
}

// LowerCrashCount implements [provider.CrashCounter].
func (d *groupDelivery) LowerCrashCount(ctx context.Context) error {
	_, err := d.changeCrashCount(ctx, -1)
	return err
}

func (d *groupDelivery) changeCrashCount(ctx context.Context, change int) (int, error) {
	s := d.session
	keys := []string{s.group.membersKey(), s.group.name.crashesKey()}
	return crashScript.Run(ctx, s.client, keys, s.name, d.crashField(), change).Int()
}

type ack struct {
	id     string
	replay bool
	// crashField is empty where the entry can have no crash count.
	crashField string
}

// ackQueue holds a member's acks until the server has them, also from one session to the next.
type ackQueue struct {
	client *goredis.Client
	group  group
	added  chan struct{}
	// sending makes a send wait for the one before it.
	sending sync.Mutex

	mu     sync.Mutex
	queued []ack
}

func newAckQueue(client *goredis.Client, g group) *ackQueue {
	return &ackQueue{client: client, group: g, added: make(chan struct{}, 1)}
}

func (q *ackQueue) add(acks ...ack) {
	q.mu.Lock()
	q.queued = append(q.queued, acks...)
	q.mu.Unlock()
	signal(q.added)
}

func (q *ackQueue) keepSending(ctx context.Context) error {
	for providerkit.Sleep(ctx, ackPause) {
		if err := q.send(ctx); err != nil {
			return err
		}
		select {
		case <-q.added:
		case <-ctx.Done():
		}
	}
	return nil
}

// send returns nil once the server has every ack that was added before the call.
func (q *ackQueue) send(ctx context.Context) error {
	q.sending.Lock()
	defer q.sending.Unlock()
	q.mu.Lock()
	acks := q.queued
	q.queued = nil
	q.mu.Unlock()

	var events, replays, crashFields []string
	for _, a := range acks {
		if a.replay {
			replays = append(replays, a.id)
		} else {
			events = append(events, a.id)
		}
		if a.crashField != "" {
			crashFields = append(crashFields, a.crashField)
		}
	}
	name := q.group.name
	// This is no transaction, because Redis refuses those when it is out of memory.
	pipe := q.client.Pipeline()
	if len(events) > 0 {
		pipe.XAck(ctx, q.group.stream, string(name), events...)
	}
	if len(replays) > 0 {
		pipe.XAck(ctx, name.replaysKey(), string(name), replays...)
		pipe.XDel(ctx, name.replaysKey(), replays...)
	}
	if len(crashFields) > 0 {
		pipe.HDel(ctx, name.crashesKey(), crashFields...)
	}
	_, err := pipe.Exec(ctx)
	if err != nil {
		q.add(acks...)
	}
	return err
}
