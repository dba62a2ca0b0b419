package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// letterLevel makes a letter's id fit for one level of a subject.
func letterLevel(id string) string {
	if id == "" || id != token(id) {
		return token(id) + "_" + digest(id)
	}
	return id
}

// letterSubject has the group's consumer in it, so that rights can be given by group.
func (c *companion) letterSubject(l *provider.DeadLetter) string {
	return c.subject("dead", consumerOf(l), letterLevel(l.ID))
}

// oldLetterSubject is where the first release stored a letter.
func (c *companion) oldLetterSubject(id string) string { return c.subject("dead", letterLevel(id)) }

// PutDeadLetter implements [provider.DeadLetterStore].
func (p *Provider) PutDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	home, err := p.companionOf(ctx, c)
	if err == nil {
		err = home.putLetter(ctx, home.letterSubject(l), l)
	}
	if err != nil {
		return fmt.Errorf("nats: store dead letter %s: %w", l.ID, p.markUnsupported(c, err))
	}
	return nil
}

// markUnsupported wraps [provider.ErrUnsupported] where err says that a core
// channel has no stream for its letters, and cannot get one.
func (p *Provider) markUnsupported(c *provider.Channel, err error) error {
	noJetStream := errors.Is(err, nats.ErrNoResponders) || hasCode(err, natsjs.JSErrCodeJetStreamNotEnabled, natsjs.JSErrCodeJetStreamNotEnabledForAccount)
	if c.Transient && (noJetStream || p.noCreate && missing(err)) {
		return fmt.Errorf("%w: %w", provider.ErrUnsupported, err)
	}
	return err
}

// DeleteDeadLetter implements [provider.DeadLetterStore].
func (p *Provider) DeleteDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	home, err := p.companionOf(ctx, c)
	if err != nil {
		return err
	}
	err = p.retry(ctx, func(ctx context.Context) error {
		if records := home.listedAt(l); records != nil {
			return home.removeAll(ctx, records)
		}
		found, err := home.deleteLetter(ctx, home.letterSubject(l))
		if err == nil && !found {
			_, err = home.deleteLetter(ctx, home.oldLetterSubject(l.ID))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("nats: delete dead letter %s: %w", l.ID, err)
	}
	return nil
}

// locator is the [provider.DeadLetter.Locator] of a listed letter.
type locator struct {
	// records has the head first.
	records []record
	listed  time.Time
}

// locatorLife is short, since a sequence is another message's once the stream is created again.
const locatorLife = 2 * time.Second

// listedAt returns the messages of a letter that has just been listed, or else nil.
func (c *companion) listedAt(l *provider.DeadLetter) []record {
	at, ok := l.Locator.(locator)
	if !ok || time.Since(at.listed) > locatorLife || at.records[0].subject != c.letterSubject(l) {
		return nil
	}
	// Only a user who may delete by sequence has no need to read first.
	if !c.unscoped.Load() {
		return nil
	}
	return at.records
}

// DeadLetters implements [provider.DeadLetterStore]. A letter that cannot be read
// is yielded as an error, and the others follow it.
func (p *Provider) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		listings, err := p.startListings(ctx, q)
		if err != nil {
			yield(nil, fmt.Errorf("nats: list dead letters: %w", err))
			return
		}
		for _, listing := range listings {
			for head, err := range listing.heads {
				if err != nil {
					yield(nil, err)
					return
				}
				l, parts, err := listing.home.readLetter(ctx, head.Msg)
				if errors.Is(err, errPartGone) && listing.home.deleted(ctx, head.Subject) {
					continue
				}
				if err == nil && !q.Matches(l) {
					continue
				}
				if err == nil {
					l.Locator = locator{slices.Insert(parts, 0, record{head.Subject, head.sequence}), head.fetched}
				}
				if !yield(l, err) {
					return
				}
			}
		}
	}
}

func (c *companion) deleted(ctx context.Context, subject string) bool {
	m, err := c.readRetrying(ctx, subject)
	return err == nil && (m.Sequence == 0 || isTombstone(m.Header))
}

// listing is the first message of each letter that a companion held at one moment, oldest first.
type listing struct {
	home  *companion
	heads iter.Seq2[scanned, error]
}

// startListings fixes the end of every listing first, so that a replay that fails again is not listed.
func (p *Provider) startListings(ctx context.Context, q provider.DeadLetterQuery) (listings []listing, err error) {
	var homes []*companion
	for _, c := range q.Channels {
		home, err := p.companionOf(ctx, c)
		if err != nil {
			return nil, err
		}
		if slices.Contains(homes, home) {
			continue
		}
		homes = append(homes, home)
		heads, err := home.scanLetters(ctx, q)
		if forbidden(err) {
			heads, err = home.getLetters(ctx, q)
		}
		switch {
		case err == nil:
			listings = append(listings, listing{home, heads})
		case !missing(err) && !errors.Is(p.markUnsupported(c, err), provider.ErrUnsupported):
			return nil, err
		}
	}
	return listings, nil
}

// letterFilters returns the subjects of the letters that q may select.
func (c *companion) letterFilters(q provider.DeadLetterQuery) []string {
	if q.ID == "" {
		return []string{c.subject("dead", ">")}
	}
	return []string{c.oldLetterSubject(q.ID), c.subject("dead", "*", letterLevel(q.ID))}
}

// scanLetters reads through a temporary consumer, which needs rights over the whole stream.
func (c *companion) scanLetters(ctx context.Context, q provider.DeadLetterQuery) (iter.Seq2[scanned, error], error) {
	var scans []letterScan
	for _, filter := range c.letterFilters(q) {
		s, err := c.newLetterScan(ctx, filter)
		if err != nil {
			return nil, err
		}
		scans = append(scans, s)
	}
	return func(yield func(scanned, error) bool) {
		for _, s := range scans {
			for m, err := range s.messages(ctx) {
				if err == nil && isTombstone(m.Header) {
					c.discard(record{m.Subject, m.sequence}) // its writer had no right to delete
					continue
				}
				if err == nil && s.mayBeDeleted(m.Subject) && c.deleted(ctx, m.Subject) {
					continue
				}
				if !yield(m, err) {
					return
				}
			}
		}
	}, nil
}

// letterScan is a scan that may be served by a replica which still has deleted letters, as after its restart.
type letterScan struct {
	*scan
	// onLeader has the subjects that the leader holds. It is nil where there is only one replica.
	onLeader map[string]uint64
}

func (c *companion) newLetterScan(ctx context.Context, filter string) (s letterScan, err error) {
	s.scan, err = newScan(ctx, c.stream, filter, provider.Start{})
	if err != nil || s.done {
		return s, err
	}
	s.onLeader, err = ask(ctx, c.p, func(ctx context.Context) (map[string]uint64, error) {
		info, err := c.info(ctx)
		if err != nil || info.Config.Replicas <= 1 {
			return nil, err
		}
		return c.subjects(ctx, filter)
	})
	return s, err
}

func (s letterScan) mayBeDeleted(subject string) bool {
	return s.onLeader != nil && s.onLeader[subject] == 0
}

// getLetters is scanLetters for a user who may read only some subjects. If q may
// select a letter that the user cannot read, that error follows the others.
func (c *companion) getLetters(ctx context.Context, q provider.DeadLetterQuery) (iter.Seq2[scanned, error], error) {
	subjects, err := c.letterSubjects(ctx, q)
	if err != nil {
		return nil, err
	}
	var records []record
	var refusal error
	byOwner := map[string][]string{}
	for _, subject := range subjects {
		owner := c.ownerOf(subject)
		byOwner[owner] = append(byOwner[owner], subject)
	}
	for owner, subjects := range byOwner {
		found, err := c.locate(ctx, subjects)
		switch {
		case forbidden(err) && owner == "" && q.Group != "":
			// An error would keep an ordered group from starting, over letters that may be another's.
			c.p.log.Warn("nats: dead letters of an earlier release are left out, since they cannot be read by group", "stream", c.name, "error", err)
		case forbidden(err):
			refusal = fmt.Errorf("nats: list dead letters: %w", err)
		case err != nil:
			return nil, err
		}
		records = append(records, found...)
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.sequence, b.sequence) })
	return func(yield func(scanned, error) bool) {
		for _, r := range records {
			m, err := c.readRetrying(ctx, r.subject)
			if err != nil {
				yield(scanned{}, fmt.Errorf("nats: list dead letters: %w", err))
				return
			}
			head := scanned{Msg: &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}}
			if m.Sequence == r.sequence && !yield(head, nil) {
				return
			}
		}
		if refusal != nil {
			yield(scanned{}, refusal)
		}
	}, nil
}

// locate finds the letters on one owner's subjects. It reads the first alone, since all may be forbidden.
func (c *companion) locate(ctx context.Context, subjects []string) (records []record, err error) {
	for n := 1; len(subjects) > 0; n = min(len(subjects), parallelReads) {
		found := make([]record, n)
		errs := make([]error, n)
		var reading sync.WaitGroup
		for i, subject := range subjects[:n] {
			reading.Go(func() {
				var m *natsjs.RawStreamMsg
				m, errs[i] = c.readRetrying(ctx, subject)
				if errs[i] == nil && !isTombstone(m.Header) {
					found[i] = record{subject, m.Sequence}
				}
			})
		}
		reading.Wait()
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		records = append(records, slices.DeleteFunc(found, func(r record) bool { return r.sequence == 0 })...)
		subjects = subjects[n:]
	}
	return records, nil
}

// letterSubjects leaves out the letters whose subjects show that they are another group's.
func (c *companion) letterSubjects(ctx context.Context, q provider.DeadLetterQuery) (subjects []string, err error) {
	for _, filter := range c.letterFilters(q) {
		counts, err := ask(ctx, c.p, func(ctx context.Context) (map[string]uint64, error) { return c.subjects(ctx, filter) })
		if err != nil {
			return nil, err
		}
		for subject := range counts {
			if owner := c.ownerOf(subject); owner == "" || q.Group == "" || namesGroup(owner, q.Group) {
				subjects = append(subjects, subject)
			}
		}
	}
	return subjects, nil
}
