package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const scanBatch = 512

// scan reads what a stream held on a filter at one moment, through a temporary consumer.
type scan struct {
	stream
	config natsjs.ConsumerConfig
	end    uint64

	// info is nil while there is no consumer.
	info   *natsjs.ConsumerInfo
	serial uint64
	done   bool
}

type scanned struct {
	*nats.Msg
	receipt
	// fetched is when its batch was asked for.
	fetched time.Time
}

func newScan(ctx context.Context, from stream, filter string, start provider.Start) (s *scan, err error) {
	s = &scan{stream: from, config: natsjs.ConsumerConfig{
		FilterSubject: filter, AckPolicy: natsjs.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: abandonedAfter,
	}}
	s.end, err = ask(ctx, s.p, func(ctx context.Context) (uint64, error) { return s.lastOn(ctx, filter) })
	if err != nil {
		return nil, err
	}
	s.done = s.end == 0 || start.Policy == provider.StartNew
	if start.Policy == provider.StartLast {
		// The consumer's own last message may come after the end.
		start = provider.Start{Policy: provider.StartSequence, Sequence: s.end}
	}
	return s, setStart(&s.config, start)
}

func (s *scan) messages(ctx context.Context) iter.Seq2[scanned, error] {
	return func(yield func(scanned, error) bool) {
		defer s.dropConsumer()
		for !s.done {
			batch, err := ask(ctx, s.p, s.fetch)
			if err != nil {
				yield(scanned{}, fmt.Errorf("nats: read stream %s: %w", s.name, err))
				return
			}
			for _, m := range batch {
				if err := ctx.Err(); !yield(m, err) || err != nil {
					return
				}
			}
		}
	}
}

// fetch returns the next messages. After any trouble, it resumes with a new consumer.
func (s *scan) fetch(ctx context.Context) ([]scanned, error) {
	if s.info == nil {
		if err := s.openConsumer(ctx); err != nil {
			s.dropConsumer()
			return nil, err
		}
	}
	batch, err := s.pull(ctx)
	if len(batch) > 0 {
		_ = setStart(&s.config, provider.Start{Policy: provider.StartSequence, Sequence: batch[len(batch)-1].sequence + 1})
	}
	if err == nil && s.done && (len(batch) == 0 || batch[len(batch)-1].sequence < s.end) {
		err = s.confirmEnd(ctx)
		s.done = err == nil
	}
	if err != nil {
		s.dropConsumer()
		if len(batch) == 0 {
			return nil, err
		}
	}
	return batch, nil
}

func (s *scan) openConsumer(ctx context.Context) (err error) {
	s.config.Name = "evgen_" + rand.Text()
	s.serial = 0
	s.info, err = s.writeConsumer(ctx, createConsumer, s.config)
	if err != nil || s.config.DeliverPolicy != natsjs.DeliverLastPerSubjectPolicy {
		return err
	}
	// The consumer has only the newest message of a subject, which may have come after the end.
	last, err := s.lastOn(ctx, s.config.FilterSubject)
	s.end = max(s.end, last)
	return err
}

// confirmEnd asks the stream's leader whether the scan has missed anything. In a
// cluster the consumer may be on a replica that has yet to get the last messages.
func (s *scan) confirmEnd(ctx context.Context) error {
	from := max(s.config.OptStartSeq, 1)
	since := s.config.OptStartTime
	if since != nil {
		from = s.end // if any message is late enough, this one is
	}
	next, err := s.get(ctx, query{From: from, Next: s.config.FilterSubject})
	switch {
	case errors.Is(err, natsjs.ErrMsgNotFound):
		return nil
	case err != nil:
		return err
	case next.Sequence > s.end, since != nil && next.Time.Before(*since):
		return nil
	}
	return fmt.Errorf("the temporary consumer is behind its stream: %w", errAgain)
}

func (s *scan) pull(ctx context.Context) (batch []scanned, err error) {
	if err := s.p.scanPulls.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.p.scanPulls.Release(1)
	p := s.p.newPuller(s.info, s.p.nc.NewInbox())
	size := min(scanBatch, p.batch)
	ctx, cancel := s.p.violations.guard(ctx, p.subject)
	defer cancel(nil)
	inbox := make(chan *nats.Msg, size+1)
	sub, err := s.p.nc.ChanSubscribe(p.inbox, inbox)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	fetched := time.Now()
	if err := p.requestStored(size); err != nil {
		return nil, err
	}
	for len(batch) < size && !s.done {
		m := scanned{fetched: fetched}
		select {
		case m.Msg = <-inbox:
		case <-ctx.Done():
			if cause := context.Cause(ctx); forbidden(cause) {
				return batch, cause
			}
			return batch, ctx.Err()
		}
		if m.Reply == "" {
			return batch, s.endBatch(p, m.Msg)
		}
		m.receipt, err = parseReceipt(m.Reply)
		if err != nil {
			return batch, err
		}
		s.serial++
		if m.serial != s.serial {
			return batch, errAgain
		}
		s.done = m.sequence >= s.end
		if m.sequence <= s.end {
			batch = append(batch, m)
		}
	}
	return batch, nil
}

// endBatch reads the notice with which the server ends a short batch.
func (s *scan) endBatch(p puller, notice *nats.Msg) error {
	if err := p.refusal(notice); err != nil {
		return err
	}
	s.done = status(notice) == statusNotFound
	if _, ended := unfilled(notice); ended || s.done {
		return nil
	}
	return errors.Join(errors.New("the temporary consumer is gone"), errAgain)
}

// dropConsumer does not wait: the server also deletes the consumer once it is idle.
func (s *scan) dropConsumer() {
	if s.info != nil {
		_ = s.p.nc.PublishRequest(s.p.api+"CONSUMER.DELETE."+s.name+"."+s.info.Name, s.p.replies.ignored(), nil)
		s.info = nil
	}
}
