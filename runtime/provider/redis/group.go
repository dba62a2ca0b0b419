package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// longestLease bounds how long a dead member keeps its entries, whatever AckWait allows.
	longestLease = 10 * time.Second
	// ackPause lets acks gather, so that many share one command.
	ackPause = 2 * time.Millisecond
	// largestRead bounds the entries of one read.
	largestRead = 512
	// replayMark tells a replay's ID from an event's, among acks and crash counts.
	replayMark = "replay "
)

var groupScript = scriptText("group")

// command returns a call of group.lua.
func (s *source) command(action, member string, args ...any) []any {
	keys := []any{s.stream, missedKey(s.stream)}
	for _, part := range []string{"replays", "members", "crashes", "start", "vacancy"} {
		keys = append(keys, groupKey(s.name, part))
	}
	return slices.Concat([]any{"eval", groupScript, len(keys)}, keys, []any{action, s.name, member}, args)
}

// createGroup makes a group, if it is missing. member is empty for a caller that does not subscribe.
func (p *connection) createGroup(ctx context.Context, client *goredis.Client, from *source, member string) error {
	policy := fmt.Sprint(from.Start.Policy, " ", from.Start.Sequence, " ", from.Start.Time.UnixMilli())
	exists, err := client.Do(ctx, from.command("create", member, from.after, policy, !p.config.NoCreate)...).Bool()
	if err == nil && !exists {
		err = providerkit.Permanent(fmt.Errorf("the group is missing: %w", provider.ErrNoCreate))
	}
	return atKey(from.stream+" and "+groupKey(from.name, "*"), err)
}

// session is a member of a group, for as long as one lease lasts. Any failure ends
// it, since a reply that was lost may have held entries, which only a new session gets again.
type session struct {
	*source
	p      *connection
	feed   *providerkit.Feed
	member string
	lease  *providerkit.Lease
	window *providerkit.Window
	acks   *providerkit.Batcher[string]
	// reader is closed by Stop. client renews and acks, until the session has left.
	reader, client *goredis.Client
	// caughtUp says that nothing is pending for members that have gone.
	caughtUp bool
}

// joinGroup returns what opens each session of a feed.
func (p *connection) joinGroup(feed *providerkit.Feed, from *source) providerkit.Connector {
	return func(ctx context.Context, abort context.CancelCauseFunc) (func() error, error) {
		s := &session{source: from, p: p, feed: feed, member: rand.Text(), reader: p.newClient(ctx), window: providerkit.NewWindow(from.MaxPending)}
		if from.Ordered {
			s.member = "ordered-" + s.member
		}
		s.acks = providerkit.NewBatcher(s.sendAcks)
		return func() error { return s.run(ctx, abort) }, p.createGroup(ctx, s.reader, from, s.member)
	}
}

// run delivers until the session fails or the consumer stops. After a stop the lease goes on.
func (s *session) run(ctx context.Context, abort context.CancelCauseFunc) error {
	life, closeClient := context.WithCancel(s.p.life)
	s.client = s.p.newClient(life)
	asked, err := s.join(ctx)
	// The lease ends here a little before it does in the server, so that the two clocks may differ in rate.
	length := s.AckWait * 19 / 20
	s.lease = providerkit.NewLease(s.feed.Lease, asked.Add(length))
	s.feed.Go(func() { s.lease.End(s.lease.KeepRenewed(s.AckWait/4, length, s.renew)) })
	s.feed.Go(func() { s.lease.End(s.acks.Run(s.lease, ackPause)) })
	s.feed.Go(func() {
		<-s.lease.Done()
		abort(context.Cause(s.lease))
		// By the end of the lease the others claim the entries unasked.
		defer time.AfterFunc(s.AckWait, closeClient).Stop()
		s.leave(life)
		closeClient()
	})
	for err == nil {
		err = s.fetch(ctx)
	}
	if s.feed.Active.Err() == nil {
		s.lease.End(err)
	}
	return err
}

// join stands by until the session has its lease, and returns when it asked for that.
func (s *session) join(ctx context.Context) (time.Time, error) {
	for {
		asked := time.Now()
		wait, err := s.reader.Do(ctx, s.command("join", s.member, s.AckWait.Milliseconds())...).Int64()
		if wait > 0 {
			err = s.reader.Do(ctx, "bzpopmin", groupKey(s.name, "vacancy"), float64(wait)/1000).Err()
		}
		if wait == 0 || ignoreNil(err) != nil {
			return asked, err
		}
	}
}

func (s *session) renew(ctx context.Context) error {
	return s.client.Do(ctx, s.command("renew", s.member, s.AckWait.Milliseconds())...).Err()
}

// leave ends the session in the server, so that others can claim what it held. It tries until the consumer is closed.
func (s *session) leave(ctx context.Context) {
	err := providerkit.Retry(s.feed.Lease, func(error) bool { return ctx.Err() == nil }, func() error {
		// After the lease, another member may be repeating a key's events, and an ack could take away only the later ones.
		if s.renew(ctx) == nil {
			_ = s.acks.Flush() // a lost ack only repeats its event
		}
		return s.client.Do(ctx, s.command("leave", s.member)...).Err()
	})
	if err != nil {
		s.p.config.Logger.Warn("could not leave a group; its last events may be delivered again", "group", s.Group, "error", err)
	}
}

// fetch delivers one batch, or waits a while for one. What others have left comes before new entries.
func (s *session) fetch(ctx context.Context) error {
	room, err := s.window.Room(ctx)
	if err != nil {
		return err
	}
	count := min(room, largestRead)
	read := goredis.NewXStreamSliceCmd(ctx, "xreadgroup", "group", s.name, s.member, "count", count,
		"block", providerkit.UntilBeat(s.AckWait/4).Milliseconds()+1, "streams", groupKey(s.name, "replays"), s.stream, ">", ">")
	if !s.caughtUp {
		read = goredis.NewXStreamSliceCmd(ctx, s.command("claim", s.member, count)...)
	}
	check := goredis.NewIntSliceCmd(ctx, s.command("check", s.member)...)
	err = exec(ctx, s.reader.Pipeline(), read, check)
	if err := cmp.Or(ignoreNil(err), check.Err()); err != nil {
		return err
	}
	orphans := check.Val()[0]
	missed := check.Val()[1]
	if missed > 0 {
		s.Monitor.Missed(uint64(missed), fmt.Errorf("they were trimmed from stream %s before the group had handled them", s.stream))
	}
	// A holder whose lease has ended can make one last read. A new session puts those entries back in order.
	if s.Ordered && s.caughtUp && orphans > 0 && len(read.Val()) > 0 {
		return errors.New("an earlier holder of the group has read ahead")
	}
	s.caughtUp = orphans == 0
	for _, from := range read.Val() {
		for _, e := range from.Messages {
			d := &delivery{session: s, id: e.ID}
			if from.Stream != s.stream {
				d.id = replayMark + e.ID
			}
			d.Held, err = s.window.Hold(ctx, s.lease, s.decode(from.Stream, e))
			if err != nil {
				return err
			}
			s.feed.Deliver(d)
		}
	}
	return nil
}

// sendAcks uses no transaction, because Redis refuses those when it is out of memory.
func (s *session) sendAcks(ids []string) error {
	ctx := s.p.life
	pipe := s.client.Pipeline()
	var events []string
	for _, id := range ids {
		if replay, ok := strings.CutPrefix(id, replayMark); ok {
			pipe.XDel(ctx, groupKey(s.name, "replays"), replay)
			pipe.XAck(ctx, groupKey(s.name, "replays"), s.name, replay)
		} else {
			events = append(events, id)
		}
	}
	if len(events) > 0 {
		pipe.XAck(ctx, s.stream, s.name, events...)
	}
	pipe.HDel(ctx, groupKey(s.name, "crashes"), ids...)
	return exec(ctx, pipe)
}

// delivery is an entry that is pending in a group. It is a [provider.CrashCounter].
type delivery struct {
	providerkit.Held
	session *session
	id      string
}

func (d *delivery) Ack() {
	d.session.acks.Add(d.id)
	d.Held.Ack()
}

func (d *delivery) RaiseCrashCount(ctx context.Context) (int, error) {
	if err := providerkit.Await(ctx, d.session.acks.Flush); err != nil {
		return 0, err
	}
	return d.session.client.Do(ctx, d.session.command("countCrash", d.session.member, d.id, 1)...).Int()
}

func (d *delivery) LowerCrashCount(ctx context.Context) error {
	return d.session.client.Do(ctx, d.session.command("countCrash", d.session.member, d.id, -1)...).Err()
}
