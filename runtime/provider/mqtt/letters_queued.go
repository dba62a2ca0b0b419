package mqtt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// queueSilence is how long a letter queue may send nothing before the rest of it counts as out of reach.
const queueSilence = 5 * time.Second

var errQueueFull = errors.New("the broker sends no more of the session that holds the dead letters: " +
	"replay or purge some, or let it have more messages in flight")

// queuedLetters keeps letters where the broker retains nothing: as the unacked
// messages of a persistent session. Each operation reads the whole session, and
// deleting a letter is acking its messages.
type queuedLetters struct {
	client *client
	topics letterTopics
}

// letterQueue is a connection to that session.
type letterQueue struct {
	*connection
	markerTopic string
	// arrived has an element when there is a new message.
	arrived chan struct{}

	mu       sync.Mutex
	messages []*packet
}

func (q *letterQueue) receive(p *packet) {
	q.mu.Lock()
	q.messages = append(q.messages, p)
	q.mu.Unlock()
	select {
	case q.arrived <- struct{}{}:
	default:
	}
}

func (q *letterQueue) snapshot() []*packet {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.messages
}

// readAll returns the session's messages. With [errQueueFull] they are only its first ones.
func (q *letterQueue) readAll(ctx context.Context) ([]*packet, error) {
	marker := randomToken()
	if err := q.publish(ctx, newPacket(q.markerTopic, []byte(marker), false)); err != nil {
		return nil, err
	}
	for checked := 0; ; {
		messages := q.snapshot()
		for _, p := range messages[checked:] {
			if p.Address != q.markerTopic || p.id == 0 {
				continue
			}
			q.ack(p)
			if string(p.Body) == marker {
				return messages, nil
			}
		}
		checked = len(messages)
		select {
		case <-q.arrived:
		case <-time.After(queueSilence):
			return messages, errQueueFull
		case <-q.Context().Done():
			return nil, providerkit.ErrLost
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ack removes a message from the session, once.
func (q *letterQueue) ack(p *packet) {
	if p.id != 0 {
		q.wire.ack(p.id, p.qos)
		p.id = 0
	}
}

// open runs f on the session. Unless create is set, it does nothing where there is none.
func (l queuedLetters) open(ctx context.Context, create bool, f func(*letterQueue) error) error {
	// Only one client can hold a session, so two that use it at once evict each other.
	unlock, err := l.client.lockQueues(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return retry(ctx, func() (again bool, err error) {
		q := &letterQueue{markerTopic: l.topics.root + "marker", arrived: make(chan struct{}, 1)}
		o := l.client.connectOptions(q.receive)
		o.id = l.client.clientID(providerkit.Digest(l.topics.root))
		o.resume = true
		o.sessionExpiry = neverExpires
		o.window = math.MaxUint16
		q.connection, err = l.client.connect(ctx, o)
		if err != nil {
			return true, err
		}
		if !q.resumed && !create {
			q.disconnect(ctx, true)
			return false, nil
		}
		defer q.close(ctx)
		err = q.subscribe(ctx, filter{topic: l.topics.root + "#", qos: 1}, filter{topic: l.topics.index + "#", qos: 1})
		if err == nil {
			err = f(q)
		}
		lost := q.roundTrip(ctx)
		return lost != nil, errors.Join(err, lost)
	})
}

func (c *client) lockQueues(ctx context.Context) (unlock func(), err error) {
	select {
	case c.queueLock <- struct{}{}:
		return func() { <-c.queueLock }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func byTopic(messages []*packet) map[string][]byte {
	bodies := map[string][]byte{}
	for _, p := range messages {
		bodies[p.Address] = p.Body
	}
	return bodies
}

func (l queuedLetters) put(ctx context.Context, key string, parts [][]byte) error {
	return l.open(ctx, true, func(q *letterQueue) error {
		if q.sessionExpiry != neverExpires {
			return fmt.Errorf("the broker retains nothing and keeps a session for only %s, so a letter would be lost: %w",
				describeExpiry(q.sessionExpiry), provider.ErrUnsupported)
		}
		messages, err := q.readAll(ctx)
		if err != nil || byTopic(messages)[l.topics.entry(key)] != nil {
			return err
		}
		for i, part := range parts {
			if err := q.publish(ctx, newPacket(l.topics.part(key, i), part, false)); err != nil {
				return err
			}
		}
		e := entry{key: key, storedAt: time.Now().UnixNano(), parts: len(parts)}
		if err := q.publish(ctx, newPacket(l.topics.entry(key), e.encode(), false)); err != nil {
			return err
		}
		messages, err = q.readAll(ctx)
		if err != nil {
			return err
		}
		stored := byTopic(messages)
		if stored[l.topics.entry(key)] == nil {
			return fmt.Errorf("the broker did not queue it under %s", l.topics.root)
		}
		_, err = l.topics.decode(e, stored)
		return err
	})
}

func (l queuedLetters) list(ctx context.Context) ([]storedLetter, error) {
	var stored map[string][]byte
	listErr := l.open(ctx, false, func(q *letterQueue) error {
		messages, err := q.readAll(ctx)
		stored = byTopic(messages)
		return err
	})
	var letters []storedLetter
	for topic, body := range stored {
		if !strings.HasPrefix(topic, l.topics.index) {
			continue
		}
		e, err := decodeEntry(topic, body)
		if err != nil {
			return nil, err
		}
		letters = append(letters, storedLetter{entry: e, topics: l.topics, messages: stored})
	}
	return letters, listErr
}

// remove acks out of order. MQTT asks for acks in order, but a broker that insists can only cut the connection, which loses nothing.
func (l queuedLetters) remove(ctx context.Context, key string) (found bool, err error) {
	err = l.open(ctx, false, func(q *letterQueue) error {
		messages, err := q.readAll(ctx)
		// The entry came last and goes first, so that nobody lists a letter with parts missing.
		for _, p := range slices.Backward(messages) {
			isEntry := p.Address == l.topics.entry(key)
			if isEntry || strings.HasPrefix(p.Address, l.topics.parts(key)) {
				q.ack(p)
			}
			found = found || isEntry
		}
		if found {
			return nil // even a full queue has given up this letter
		}
		return err
	})
	return found, err
}
