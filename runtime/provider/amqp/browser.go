package amqp

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/rabbitmq/amqp091-go"
)

const (
	// browserBytes bounds the bodies that a listing has read ahead, and again those that it has shown.
	browserBytes = 16 << 20
	// maxReadAhead bounds the number of messages that are read ahead.
	maxReadAhead = 4096
	// maxFetch bounds the messages that are asked for at once, before their sizes are known.
	maxFetch = 128
	// messageOverhead is about what a held message takes in memory beside its body.
	messageOverhead = 512
	// settleTime is how long a browser waits for the queue to apply acks and returns.
	settleTime = 10 * time.Second
)

var errOtherReader = errors.New("another reader holds some of its messages, or did when its node died: try again")

// browser is one pass over one queue of a listing. Giving a message back would count towards
// the queue's delivery limit, so it publishes a copy of each message that is kept, and acks the original.
// Messages that arrive meanwhile land among the copies. Reading ahead lets the next pass sort that out.
type browser struct {
	listing *listing
	admin   *admin
	queue   queue
	ch      *amqp091.Channel
	// others counts the consumers that the queue had at the start: those of a dead node.
	others int
	// budget bounds aheadBytes and shownBytes.
	budget int
	// unread counts what was in the queue at the start and has not been read. It is -1 before the first read.
	unread int
	// fetches counts the requests for messages, and holders those that brought one which is kept.
	fetches, holders int
	// cameShort is set once a fetch has had fewer messages than it asked for. They may have expired.
	cameShort bool
	// largest is the size of the largest message so far.
	largest int
	// redelivered is set if a message has been given back before.
	redelivered bool
	// ahead holds the messages to show, oldest first. shown holds those to put back.
	ahead, shown           []*heldMessage
	aheadBytes, shownBytes int
	// copyErr is the first failure to put messages back. The rest are then given back.
	copyErr error
}

// heldMessage is an unacked message of a listing.
type heldMessage struct {
	id       string
	ch       *amqp091.Channel
	tag      uint64
	storedAt time.Time
	// delivery is nil once the message has been put back.
	delivery *amqp091.Delivery
	// claimed is set once it is acked or being copied. It is guarded by the listing's lock.
	claimed bool
}

func (m *heldMessage) size() int { return len(m.delivery.Body) + messageOverhead }

func openBrowser(l *listing, a *admin, q queue, budget int) (*browser, error) {
	others, err := a.awaitEarlierReaders(q.name)
	if err != nil {
		return nil, err
	}
	ch, err := a.conn.amqp.Channel()
	if err != nil {
		return nil, err
	}
	b := &browser{listing: l, admin: a, queue: q, ch: ch, others: others, budget: budget, unread: -1}
	if err := b.readAhead(); err != nil {
		return nil, err
	}
	// A queue that was busy or had no leader may have hidden its readers. It counts each fetch that holds a message as one.
	expected := others + b.holders
	readers, err := a.awaitConsumers(q.name, expected, settleTime)
	if err == nil && readers > expected {
		err = errOtherReader
	}
	return b, err
}

// awaitEarlierReaders waits for the messages of a listing that was killed, which come back a moment after its
// lock is free. It returns how many consumers stay. Those are of a dead node, so it waits for them only once.
func (a *admin) awaitEarlierReaders(queue string) (int, error) {
	if dead, ok := a.client.deadReaders.Load(queue); ok {
		q, err := a.inspect(queue)
		if err != nil || q.Consumers == dead {
			return q.Consumers, err
		}
		a.client.deadReaders.Delete(queue)
	}
	staying, err := a.awaitConsumers(queue, 0, electionTime)
	if err == nil && staying > 0 {
		a.client.deadReaders.Store(queue, staying)
	}
	return staying, err
}

func (b *browser) readAhead() error {
	for b.unread != 0 && len(b.ahead)+maxFetch <= maxReadAhead && b.aheadBytes <= b.budget {
		fetch := b.fetchSome
		if b.unread < 0 || b.cameShort {
			fetch = b.fetchOne
		}
		b.fetches++
		fetched, err := fetch()
		if err != nil {
			return err
		}
		held := len(b.ahead)
		for _, d := range fetched {
			if err := b.hold(d); err != nil {
				return err
			}
		}
		if len(b.ahead) > held {
			b.holders++
		}
	}
	return nil
}

func (b *browser) fetchOne() ([]*amqp091.Delivery, error) {
	d, ok, err := b.ch.Get(b.queue.name, false)
	if err != nil || !ok {
		b.unread = 0
		return nil, err
	}
	if b.unread < 0 {
		// The count in a declaration's answer will not do: it is zero for a queue that is busy.
		b.unread = 1 + int(d.MessageCount)
	}
	b.unread--
	return []*amqp091.Delivery{&d}, nil
}

// fetchSome fills a consumer's prefetch and cancels it, which costs the broker's log no more than two gets.
func (b *browser) fetchSome() ([]*amqp091.Delivery, error) {
	fitting := b.budget / 4 / max(b.largest, messageOverhead)
	count := min(b.unread, maxFetch, max(fitting, 1))
	if err := b.ch.Qos(count, 0, false); err != nil {
		return nil, err
	}
	// If the listing is killed, RabbitMQ 3 takes its messages back in the order of these tags.
	tag := fmt.Sprintf("evgen.listing.%09d", b.fetches)
	deliveries, err := b.ch.Consume(b.queue.name, tag, false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	fetched := make([]*amqp091.Delivery, 0, count)
	timeout := time.After(electionTime)
	for len(fetched) < count && !b.cameShort {
		select {
		case d, open := <-deliveries:
			if !open {
				return nil, errCancelled
			}
			fetched = append(fetched, &d)
		case <-timeout:
			b.cameShort = true
		}
	}
	if err := b.ch.Cancel(tag, false); err != nil {
		return nil, err
	}
	for d := range deliveries {
		fetched = append(fetched, &d)
	}
	b.unread -= len(fetched)
	return fetched, nil
}

func (b *browser) hold(d *amqp091.Delivery) error {
	m := &heldMessage{id: d.MessageId, ch: b.ch, tag: d.DeliveryTag, storedAt: storedAt(d), delivery: d}
	b.largest = max(b.largest, m.size())
	if !b.listing.admit(m) {
		return d.Ack(false)
	}
	b.redelivered = b.redelivered || d.Redelivered
	i := sort.Search(len(b.ahead), func(i int) bool { return b.ahead[i].storedAt.After(m.storedAt) })
	b.ahead = slices.Insert(b.ahead, i, m)
	b.aheadBytes += m.size()
	return nil
}

// advance moves past the first message of ahead. Shown messages are put back as late as
// memory allows, so that removing one is a plain ack, and a kill leaves the order as it was.
func (b *browser) advance() error {
	m := b.ahead[0]
	b.ahead = b.ahead[1:]
	b.aheadBytes -= m.size()
	b.shown = append(b.shown, m)
	b.shownBytes += m.size()
	if b.shownBytes > b.budget {
		if err := b.putBack((len(b.shown) + 1) / 2); err != nil {
			return err
		}
	}
	return b.readAhead()
}

// putBack replaces the first n shown messages with copies at the back of the queue.
func (b *browser) putBack(n int) error {
	batch := b.shown[:n]
	b.shown = b.shown[n:]
	defer func() {
		for _, m := range batch {
			b.shownBytes -= m.size()
			m.delivery = nil
		}
	}()
	if b.copyErr != nil {
		return nil
	}
	for chunk := range slices.Chunk(batch, copyBatchSize) {
		kept := b.listing.claim(chunk)
		b.copyErr = b.storeCopies(kept)
		if b.copyErr != nil {
			b.listing.unclaim(kept)
			return nil
		}
		for _, m := range kept {
			if err := b.ch.Ack(m.tag, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *browser) storeCopies(messages []*heldMessage) error {
	if len(messages) == 0 {
		return nil
	}
	copies := make([]amqp091.Publishing, len(messages))
	for i, m := range messages {
		original := propertiesOf(m.delivery)
		copies[i] = original.copyWith(m.delivery.Body)
		for _, name := range []string{headerLetter, headerStored} {
			if value, ok := original.Headers[name]; ok {
				copies[i].Headers[name] = value
			}
		}
	}
	return b.admin.client.enqueueCopies(b.admin.ctx, b.queue, false, copies)
}

// close puts back the rest, and returns once the next pass will see the queue whole.
func (b *browser) close() error {
	if err := b.putBack(len(b.shown)); err != nil {
		return err
	}
	if b.copyErr != nil {
		if err := b.ch.Close(); err != nil {
			return err
		}
	}
	// A channel that is closed can lose the acks which it has not passed on.
	if _, err := b.admin.awaitConsumers(b.queue.name, b.others, settleTime); err != nil {
		return err
	}
	_ = b.ch.Close() // it holds nothing
	if forbidden(b.copyErr) {
		return fmt.Errorf("listing queue %s needs the permission to write its messages back: %w", b.queue.name, b.copyErr)
	}
	if b.copyErr != nil {
		// Letters must stay listable during a disk or memory alarm, since purging them may end it.
		b.admin.client.config.Logger.Warn("could not write dead letters back, so this listing counts towards their queue's delivery limit",
			"queue", b.queue.name, "cause", b.copyErr)
	}
	return nil
}
