package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// route is the stream that captures an address.
type route struct {
	stream
	config natsjs.StreamConfig
	// set is what the stream was resolved for, and is again if it vanishes.
	set subject.Set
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
		r, err := p.resolve(ctx, set)
		if err != nil {
			return nil, err
		}
		drift = append(drift, r.drift()...)
	}
	drift = append(drift, p.checkTransient(ctx, t.Channels)...)
	for _, s := range t.Groups {
		if s.Group == "" || s.Channel.Transient {
			continue
		}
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
	return p.resolve(ctx, subject.Set{Channels: []*provider.Channel{c}, Subjects: subjects})
}

// uncapturedError concerns one address, not its whole channel.
type uncapturedError struct{ stream string }

func (e uncapturedError) Error() string {
	return "stream " + e.stream + " does not capture the address"
}

// restoreStream looks into a publish that no stream answered.
func (p *Provider) restoreStream(ctx context.Context, m *provider.Outgoing) error {
	r, err := p.route(ctx, m.Channel, provider.Literal(m.Address))
	if err == nil {
		r, err = p.resolve(ctx, r.set)
	}
	if err == nil && (r.config.NoAck || !covered(r.config.Subjects, m.Address)) {
		return uncapturedError{r.name}
	}
	return err
}

// resolve finds, creates or extends the stream for a set of channels.
func (p *Provider) resolve(ctx context.Context, set subject.Set) (*route, error) {
	config, err := ask(ctx, p, func(ctx context.Context) (natsjs.StreamConfig, error) { return p.findOrCreate(ctx, set) })
	r := &route{stream{p, config.Name}, config, set}
	if err == nil && !p.noCreate && config.Metadata[formatKey] != "" && !covered(config.Subjects, set.Subjects...) {
		err = r.extend(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("nats: %w", subject.Fault{Channel: set.Channels[0], Err: err})
	}
	// A mirror is filled from elsewhere, so it serves readers without capturing anything.
	if fed := config.Mirror != nil || len(config.Sources) > 0; !fed && !overlaps(r.config.Subjects, set.Subjects) {
		return nil, fmt.Errorf("nats: %w", subject.Fault{Channel: set.Channels[0], Err: fmt.Errorf(
			"stream %s exists and does not capture %s; add that subject to it, or name another stream",
			r.name, strings.Join(set.Subjects, ", "))})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range set.Channels {
		p.routes[c.Address] = r
	}
	return r, nil
}

func (p *Provider) findOrCreate(ctx context.Context, set subject.Set) (natsjs.StreamConfig, error) {
	want := streamConfig(set)
	if err := p.checkVersion(); err != nil {
		return want, err
	}
	names, err := p.streamsOn(ctx, set.Subjects)
	if err != nil {
		return want, err
	}
	if len(names) > 1 {
		return want, fmt.Errorf("its messages are divided among the streams %s, and a channel must lie in one", strings.Join(names, " and "))
	}
	info, err := stream{p, append(names, want.Name)[0]}.info(ctx)
	switch {
	case err == nil:
		return info.Config, nil
	case !missing(err):
		return want, err
	case p.noCreate:
		return want, fmt.Errorf("no stream captures %s, and %w", strings.Join(set.Subjects, ", "), provider.ErrNoCreate)
	}
	created, err := p.js.CreateStream(ctx, want)
	if hasCode(err, natsjs.JSErrCodeStreamNameInUse, codeSubjectOverlap) {
		err = errors.Join(err, errAgain)
	}
	if err != nil {
		return want, fmt.Errorf("create stream %s: %w", want.Name, err)
	}
	return created.CachedInfo().Config, nil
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
		list := p.js.StreamNames(ctx, natsjs.WithStreamListSubject(s))
		for name := range list.Name() {
			names = append(names, name)
		}
		if err := list.Err(); err != nil {
			return nil, fmt.Errorf("ask JetStream for its streams: %w", err)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// extend adds subjects to a stream that evgen made. An update replaces the whole
// list, so services that start together take turns.
func (r *route) extend(ctx context.Context) error {
	return r.companion().exclusively(ctx, "subjects", func(ctx context.Context) error {
		info, err := r.info(ctx)
		if err != nil {
			return err
		}
		r.config = info.Config
		for _, s := range r.set.Subjects {
			r.config.Subjects = subject.Add(r.config.Subjects, s)
		}
		if _, err := r.p.js.UpdateStream(ctx, r.config); err != nil {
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

var retentions = map[string]natsjs.RetentionPolicy{
	"limits": natsjs.LimitsPolicy, "interest": natsjs.InterestPolicy, "workqueue": natsjs.WorkQueuePolicy,
}

// streamConfig takes each setting from the first channel that states it.
func streamConfig(set subject.Set) natsjs.StreamConfig {
	c := *set.Channels[0]
	for _, other := range set.Channels[1:] {
		a, b := c.Storage, other.Storage
		c.Storage = provider.Storage{
			Stream: cmp.Or(a.Stream, b.Stream), Retention: cmp.Or(a.Retention, b.Retention), MaxAge: cmp.Or(a.MaxAge, b.MaxAge),
			MaxBytes: cmp.Or(a.MaxBytes, b.MaxBytes), MaxMessages: cmp.Or(a.MaxMessages, b.MaxMessages), Replicas: cmp.Or(a.Replicas, b.Replicas),
		}
	}
	return natsjs.StreamConfig{
		Name: streamName(&c), Subjects: set.Subjects, Metadata: ownMetadata(), Storage: natsjs.FileStorage,
		Retention: retentions[c.Storage.Retention], Replicas: c.Storage.Replicas,
		MaxAge: c.Storage.MaxAge, MaxBytes: c.Storage.MaxBytes, MaxMsgs: c.Storage.MaxMessages,
		// A full stream refuses the publisher, who can react, rather than drop what nobody has read.
		Discard: natsjs.DiscardNew,
	}
}
