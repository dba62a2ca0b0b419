package jetstream

import (
	"context"
	"fmt"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// gaps counts the messages that a stream dropped before the group read them. The
// server does not tell, so they are found as gaps in the stream's sequence. That
// works only while the stream holds nothing but the group's messages.
type gaps struct {
	group *group
	// exact says that the stream held only the group's messages when it was last looked at.
	exact bool
	// created tells the consumer from a later one of the same name.
	created time.Time
	// serial is the last delivery seen. While known is set, no message above top
	// had been delivered by then, to any instance.
	serial, top uint64
	known       bool
	// accounted is the sequence up to which drops have been counted.
	accounted uint64
	// suspected counts the messages in gaps that have not been reported.
	suspected uint64
}

// start takes the consumer's position before a session, and counts what was dropped just ahead of it.
func (g *gaps) start(ctx context.Context, info *natsjs.ConsumerInfo) error {
	stream, err := g.group.route.info(ctx)
	if err != nil {
		return err
	}
	if !info.Created.Equal(g.created) {
		g.created = info.Created
		g.accounted = 0
	}
	g.exact = g.canCount(stream, info.Config)
	g.serial = info.Delivered.Consumer
	g.top = info.Delivered.Stream
	// A position of zero is that of a consumer which was made on an empty stream, or does not start from the beginning.
	g.known = g.top > 0 || info.Config.DeliverPolicy == natsjs.DeliverAllPolicy
	first := stream.State.FirstSeq
	if !g.known || first <= max(g.top, g.accounted)+1 {
		return nil
	}
	if g.exact {
		return g.confirmAhead(ctx, first)
	}
	if g.accounted == 0 && stream.Config.Retention == natsjs.LimitsPolicy {
		g.group.route.p.log.Warn("nats: the stream has dropped messages beyond the group's position; some may have been the group's",
			"stream", info.Stream, "consumer", info.Name, "from", g.top+1, "to", first-1)
	}
	g.accounted = first - 1
	return nil
}

// confirmAhead reads the position again, since another instance may have read
// the messages before first between the two requests.
func (g *gaps) confirmAhead(ctx context.Context, first uint64) error {
	info, err := g.group.route.consumer(ctx, g.group.config.Name)
	if err != nil {
		return err
	}
	g.countUpTo(first, info.Delivered.Stream)
	return nil
}

func (g *gaps) canCount(stream *natsjs.StreamInfo, consumer natsjs.ConsumerConfig) bool {
	return holdsOnly(stream.Config, g.group.config.FilterSubject) && stream.Config.SubjectTransform == nil &&
		stream.Config.Retention != natsjs.WorkQueuePolicy && consumer.DeliverPolicy != natsjs.DeliverLastPerSubjectPolicy
}

// countUpTo counts the messages between last and next, unless they have been counted.
func (g *gaps) countUpTo(next, last uint64) {
	if from := max(last, g.accounted) + 1; next > from {
		g.suspected += next - from
		g.accounted = next - 1
	}
}

// note takes each delivery of a session.
func (g *gaps) note(r receipt) {
	if r.serial != g.serial+1 {
		g.known = false // another instance got those between
	}
	g.serial = r.serial
	if r.deliveries > 1 {
		return
	}
	if g.known && g.exact {
		g.countUpTo(r.sequence, g.top)
	}
	g.top = r.sequence
	g.known = true
}

// report tells the monitor of the gaps, unless the stream has gained subjects that explain them.
func (g *gaps) report(ctx context.Context, info *natsjs.ConsumerInfo, monitor provider.Monitor) error {
	stream, err := g.group.route.info(ctx)
	if err != nil {
		return err
	}
	g.exact = g.canCount(stream, info.Config)
	if g.exact {
		monitor.Missed(g.suspected, fmt.Errorf("nats: stream %s dropped messages up to sequence %d before consumer %s read them: they expired, passed a limit or were deleted",
			info.Stream, g.accounted, info.Name))
	}
	g.suspected = 0
	return nil
}
