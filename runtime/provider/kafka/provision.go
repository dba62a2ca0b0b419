package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// maxListedTopics bounds the topics that are made ahead for a channel's enum values.
const maxListedTopics = 64

func (c *conn) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	if err := c.open(); err != nil {
		return nil, err
	}
	var drift []provider.Drift
	var failures []error
	note := func(found []provider.Drift, err error) {
		for _, d := range found {
			if !slices.Contains(drift, d) {
				drift = append(drift, d)
			}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("kafka: %w", err))
		}
	}
	// Of channels that share a topic, one with settings should be the one to create it.
	for _, withSettings := range []bool{true, false} {
		for _, channel := range t.Channels {
			if k := kafkabinding.Of(channel); withSettings == (k.Partitions+k.Replicas+len(k.Config) > 0) {
				note(c.provisionChannel(ctx, channel))
			}
		}
	}
	if len(failures) == 0 {
		for _, s := range t.Groups {
			note(c.provisionGroup(ctx, s))
		}
	}
	return drift, errors.Join(failures...)
}

func (c *conn) provisionChannel(ctx context.Context, channel *provider.Channel) ([]provider.Drift, error) {
	r, err := newRoute(channel, channel.Template())
	if err != nil {
		return nil, err
	}
	var names []string
	if r.isWildcard() {
		existing, err := c.topicsOf(ctx, &r, "")
		if err != nil {
			return nil, fmt.Errorf("channel %s: %w", channel.Name, err)
		}
		names = slices.Collect(maps.Keys(existing))
	}
	if !r.isWildcard() || !c.noCreate {
		names = append(names, listTopics(r.topics)...)
	}
	slices.Sort(names)
	var drift []provider.Drift
	for _, name := range slices.Compact(names) {
		found, err := c.compare(ctx, channelTopic(channel, name))
		if err != nil {
			return drift, fmt.Errorf("channel %s: %w", channel.Name, err)
		}
		drift = append(drift, found...)
	}
	return drift, nil
}

// listTopics returns every topic of a template whose parameters have few values, else none.
func listTopics(t provider.Template) []string {
	names := []string{t.Literals()[0]}
	for i, param := range t.Params() {
		if len(names)*len(param.Enum) > maxListedTopics {
			return nil
		}
		var longer []string
		for _, name := range names {
			for _, value := range param.Enum {
				longer = append(longer, name+value+t.Literals()[i+1])
			}
		}
		names = longer
	}
	return names
}

// provisionGroup reports a topic for dead letters or replays that it can neither
// find nor make as drift, since a group can consume without them.
func (c *conn) provisionGroup(ctx context.Context, s provider.Subscription) ([]provider.Drift, error) {
	r, err := newRoute(s.Channel, s.Address)
	if err != nil || s.Group == "" {
		return nil, err
	}
	c.noteOwnGroup(s)
	replays := replayTopic(s.Channel, s.Group, s.Address.String())
	spec, err := c.letterTopic(ctx, s.Channel, c.deadTopic(s.Channel, s.Group))
	if err != nil {
		return nil, fmt.Errorf("group %s: %w", s.Group, err)
	}
	var drift []provider.Drift
	for _, spec := range []topicSpec{spec, spec.forReplays(replays)} {
		found, err := c.compare(ctx, spec)
		if errors.Is(err, errNoTopic) || isForbidden(err) {
			found = []provider.Drift{{Resource: spec.name, Setting: "exists", Want: "true", Have: c.whyAbsent(err)}}
		} else if err != nil {
			return drift, fmt.Errorf("group %s: %w", s.Group, err)
		}
		drift = append(drift, found...)
	}
	if s.Start.Policy == provider.StartNew {
		return drift, c.hold(ctx, &r, r.groupID(s.Group), replays)
	}
	return drift, nil
}

func (c *conn) whyAbsent(err error) string {
	switch {
	case !errors.Is(err, errNoTopic):
		return fmt.Sprintf("unknown (%v)", err)
	case c.noCreate:
		return "false"
	}
	return fmt.Sprintf("false (%v)", err)
}

// compare creates a topic if it is missing, and returns how it differs from spec.
func (c *conn) compare(ctx context.Context, spec topicSpec) ([]provider.Drift, error) {
	info, settings, err := c.inspect(ctx, spec)
	if err != nil {
		return nil, err
	}
	var drift []provider.Drift
	check := func(setting, want, have string) {
		if !suffices(spec.name, setting, want, have) {
			drift = append(drift, provider.Drift{Resource: spec.name, Setting: setting, Want: want, Have: have})
		}
	}
	if spec.partitions > 0 {
		check("partitions", strconv.Itoa(spec.partitions), strconv.Itoa(info.partitions))
	}
	check("replicas", strconv.Itoa(c.wantedReplicas(ctx, spec, info.replicas)), strconv.Itoa(info.replicas))
	if have, ok := settings[inSyncSetting]; ok && count(have) < spec.minInSync {
		check(inSyncSetting, strconv.Itoa(spec.minInSync), have)
	}
	for _, setting := range slices.Sorted(maps.Keys(spec.config)) {
		if have, ok := settings[setting]; ok {
			check(setting, spec.config[setting], have)
		}
	}
	return drift, nil
}

// wantedReplicas is the document's number. Where it has none, any number will do that is safe.
func (c *conn) wantedReplicas(ctx context.Context, spec topicSpec, have int) int {
	switch {
	case spec.replicas > 0:
		return spec.replicas
	case spec.minReplicas > 0:
		return max(have, spec.minReplicas)
	case have < safeReplicas && c.brokers(ctx) >= safeReplicas:
		return safeReplicas
	}
	return have
}

// suffices compares a setting's values as sets, since some are lists. The
// provider's own topics may take larger records than it asks for.
func suffices(topic, setting, want, have string) bool {
	if setting == limitSetting && isOwn(topic) {
		return count(have) >= count(want)
	}
	items := func(list string) []string {
		return slices.Sorted(strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }))
	}
	return slices.Equal(items(want), items(have))
}
