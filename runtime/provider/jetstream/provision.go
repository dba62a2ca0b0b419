package jetstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// route is the stream that captures an address.
type route struct {
	stream
	config    natsjs.StreamConfig
	clustered bool
	// plan is what the stream was resolved for, and is again if it vanishes.
	plan streamPlan
}

// Provision implements [provider.Provisioner].
func (p *Provider) Provision(ctx context.Context, t provider.Topology) (drift []provider.Drift, err error) {
	if err := p.usable(ctx); err != nil {
		return nil, err
	}
	sets, faults := subject.Plan(t.Channels)
	for _, f := range faults {
		err = errors.Join(err, fmt.Errorf("nats: %w", f))
	}
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		r, err := p.resolve(ctx, plan(set, t.Channels))
		if err != nil {
			return nil, err
		}
		drift = append(drift, r.drift()...)
	}
	drift = append(drift, p.checkTransient(ctx, t.Channels)...)
	for _, s := range t.Durable().Groups {
		g, err := p.newGroup(ctx, s)
		if err == nil {
			err = g.reserve(ctx)
		}
		if err != nil {
			return nil, groupError(s, err)
		}
		drift = append(drift, g.drift...)
	}
	return drift, nil
}

func (p *Provider) cachedRoute(address string) *route {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.routes[address]
}

// route returns the stream of c, or that of address where c has no address of its own.
func (p *Provider) route(ctx context.Context, c *provider.Channel, address provider.Template) (*route, error) {
	if c.Transient {
		return nil, fmt.Errorf("nats: channel %s is not stored: %w", c.Name, provider.ErrUnsupported)
	}
	if len(address.String()) > subject.MaxLength {
		return nil, fmt.Errorf("nats: %w", subject.ErrTooLong)
	}
	if c.Address == "" {
		c = &provider.Channel{Name: c.Name, Address: address.String(), Params: address.Params(), Storage: c.Storage}
	}
	if r := p.cachedRoute(c.Address); r != nil {
		return r, nil
	}
	subjects, err := subject.Capture(c)
	if err != nil {
		return nil, fmt.Errorf("nats: %w", subject.Fault{Channel: c, Err: err})
	}
	return p.resolve(ctx, plan(subject.Set{Channels: []*provider.Channel{c}, Subjects: subjects}, nil))
}

// uncapturedError concerns one address, not its whole channel.
type uncapturedError struct{ stream string }

func (e uncapturedError) Error() string {
	return "stream " + e.stream + " does not capture the address"
}

// restoreStream looks into a publish that no stream answered. If the stream
// does not describe itself within timeout, it is taken to be electing a leader.
func (p *Provider) restoreStream(ctx context.Context, m *provider.Outgoing, timeout time.Duration) error {
	r, err := p.route(ctx, m.Channel, provider.Literal(m.Address))
	if err != nil {
		return err
	}
	probe, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var info *natsjs.StreamInfo
	err = p.try(probe, func(ctx context.Context) (err error) {
		info, err = r.info(ctx)
		return err
	})
	if temporary(err) || err == nil && captures(info.Config, m.Address) {
		return nil
	}
	r, err = p.resolve(ctx, r.plan)
	if err != nil {
		return err
	}
	if !captures(r.config, m.Address) {
		return uncapturedError{r.name}
	}
	return nil
}

func captures(c natsjs.StreamConfig, address string) bool {
	return !c.NoAck && covered(c.Subjects, address)
}

// resolve finds, creates or extends the stream for a set of channels.
func (p *Provider) resolve(ctx context.Context, plan streamPlan) (*route, error) {
	r, err := p.newRoute(ctx, plan)
	if err != nil {
		return nil, fmt.Errorf("nats: %w", subject.Fault{Channel: plan.Channels[0], Err: err})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range plan.Channels {
		p.routes[c.Address] = r
	}
	return r, nil
}

func (p *Provider) newRoute(ctx context.Context, plan streamPlan) (*route, error) {
	info, err := ask(ctx, p, func(ctx context.Context) (*natsjs.StreamInfo, error) { return p.findOrCreate(ctx, plan) })
	if err != nil {
		return nil, err
	}
	r := &route{stream: stream{p, info.Config.Name}, config: info.Config, clustered: clustered(info), plan: plan}
	if !p.noCreate && madeByEvgen(r.config.Metadata) && !covered(r.config.Subjects, plan.Subjects...) {
		if err := r.extend(ctx); err != nil {
			return nil, err
		}
	}
	// A mirror is filled from elsewhere, so it serves readers without capturing anything.
	fed := r.config.Mirror != nil || len(r.config.Sources) > 0
	if !fed && !overlaps(r.config.Subjects, plan.Subjects) {
		return nil, fmt.Errorf("stream %s exists and does not capture %s; add that subject to it, or name another stream",
			r.name, strings.Join(plan.Subjects, ", "))
	}
	return r, nil
}

func (p *Provider) findOrCreate(ctx context.Context, plan streamPlan) (*natsjs.StreamInfo, error) {
	want := plan.config()
	if strings.ContainsAny(want.Name, subject.Reserved+"/\\\t\r\n") {
		return nil, fmt.Errorf("%q cannot be the name of a stream", want.Name)
	}
	if err := p.checkVersion(); err != nil {
		return nil, err
	}
	names, err := p.streamsOn(ctx, plan.Subjects)
	if err != nil {
		return nil, err
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("its messages are divided among the streams %s, and a channel must lie in one", strings.Join(names, " and "))
	}
	name := want.Name
	if len(names) == 1 {
		name = names[0]
	}
	info, err := stream{p, name}.info(ctx)
	if !missing(err) {
		return info, err
	}
	if p.noCreate {
		return nil, fmt.Errorf("no stream captures %s, and %w", strings.Join(plan.Subjects, ", "), provider.ErrNoCreate)
	}
	return p.createEventStream(ctx, want)
}

// checkVersion refuses a server that would drop the metadata by which evgen knows its own resources.
func (p *Provider) checkVersion() error {
	var major, minor int
	version := p.nc.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && major == 2 && minor < 10 {
		return fmt.Errorf("streams need nats-server 2.10 or later, and this is %s", version)
	}
	return nil
}

// streamsOn names the streams that capture any part of subjects.
func (p *Provider) streamsOn(ctx context.Context, subjects []string) (names []string, err error) {
	for _, s := range subjects {
		response, err := call[struct{ Streams []string }](ctx, p, "STREAM.NAMES", map[string]string{"subject": s})
		if err != nil {
			return nil, fmt.Errorf("ask JetStream for its streams: %w", err)
		}
		names = append(names, response.Streams...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// extend adds subjects to a stream that evgen made. An update replaces the whole
// list, so services that start together take turns.
func (r *route) extend(ctx context.Context) error {
	if less := r.plan.keptLessBy(r.config); len(less) > 0 {
		return fmt.Errorf("stream %s would have to capture %s, but it drops events that the channel keeps: %s; "+
			"state the same settings in x-evgen, change the stream, or give the channel an address and a stream of its own",
			r.name, strings.Join(r.plan.Subjects, ", "), strings.Join(less, ", "))
	}
	return r.companion().exclusively(ctx, "subjects", func(ctx context.Context) error {
		info, err := r.info(ctx)
		if err != nil {
			return err
		}
		r.config = info.Config
		for _, s := range r.plan.Subjects {
			r.config.Subjects = subject.Add(r.config.Subjects, s)
		}
		if _, err := r.update(ctx, r.config); err != nil {
			return fmt.Errorf("add subjects to stream %s: %w", r.name, err)
		}
		return nil
	})
}

func covered(have []string, want ...string) bool {
	return !slices.ContainsFunc(want, func(w string) bool {
		return !slices.ContainsFunc(have, func(h string) bool { return subject.Covers(h, w) })
	})
}

func overlaps(have, want []string) bool {
	return slices.ContainsFunc(want, func(w string) bool {
		return slices.ContainsFunc(have, func(h string) bool { return subject.Overlap(h, w) })
	})
}
