package jetstream

import (
	"fmt"
	"slices"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// differences collects the drift of one resource.
type differences struct {
	resource string
	found    []provider.Drift
}

func (d *differences) compare(setting string, want, have any) {
	drift := provider.Drift{Resource: d.resource, Setting: setting, Want: fmt.Sprint(want), Have: fmt.Sprint(have)}
	if drift.Want != drift.Have && !slices.Contains(d.found, drift) {
		d.found = append(d.found, drift)
	}
}

// compareStated passes over a setting on which the document is silent.
func compareStated[T comparable](d *differences, setting string, want, have T) {
	if want != *new(T) {
		d.compare(setting, want, have)
	}
}

// drift lists where the stream differs from its channels, and the settings by
// which it could drop events that a document's stream would keep.
func (r *route) drift() []provider.Drift {
	d, have := &differences{resource: "stream " + r.name}, r.config
	for _, c := range r.set.Channels {
		compareStated(d, "name", c.Storage.Stream, have.Name)
		compareStated(d, "replicas", c.Storage.Replicas, have.Replicas)
		compareStated(d, "maxAge", c.Storage.MaxAge, have.MaxAge)
		compareStated(d, "maxBytes", c.Storage.MaxBytes, have.MaxBytes)
		compareStated(d, "maxMessages", c.Storage.MaxMessages, have.MaxMsgs)
		if c.Storage.Retention != "" {
			d.compare("retention", retentions[c.Storage.Retention], have.Retention)
		}
		if want := subject.Enumerate(c); !covered(have.Subjects, want...) {
			d.compare("subjects", want, have.Subjects)
		}
	}
	want := streamConfig(r.set)
	d.compare("storage", want.Storage, have.Storage)
	if have.Metadata[formatKey] == "" {
		d.compare("retention", want.Retention, have.Retention)
		d.compare("maxAge", want.MaxAge, have.MaxAge)
		d.compare("maxMessagesPerSubject", 0, max(have.MaxMsgsPerSubject, 0))
	}
	if have.MaxBytes > 0 || have.MaxMsgs > 0 {
		d.compare("discard", want.Discard, have.Discard)
	}
	return d.found
}

// compareConsumer adds the drift of the group's consumer, and fails if it could not keep the promises.
func (g *group) compareConsumer(have natsjs.ConsumerConfig) error {
	d := &differences{resource: "consumer " + g.route.name + "/" + have.Name}
	d.compare("deliver", describeStart(g.config), startOf(have))
	if !g.mayChange(have) {
		d.compare("ackWait", g.config.AckWait, have.AckWait)
		d.compare("maxAckPending", g.config.MaxAckPending, have.MaxAckPending)
	}
	g.drift = append(g.drift, d.found...)

	var fault string
	switch {
	case have.AckPolicy != natsjs.AckExplicitPolicy:
		fault = "its ack policy must be explicit"
	case have.MaxDeliver > 0:
		fault = "its max_deliver would strand messages before they become dead letters, and must be unlimited"
	case have.HeadersOnly:
		fault = "it delivers no bodies"
	case len(have.PriorityGroups) > 0:
		fault = "it must have no priority groups"
	case g.ordered && have.MaxAckPending <= 0:
		fault = "order by key needs a limit in max_ack_pending"
	case !g.reads(have):
		fault = "its filter must be " + g.config.FilterSubject
	default:
		return nil
	}
	return fmt.Errorf("%s cannot be used: %s", d.resource, fault)
}

// reads reports whether a consumer's filter is the group's.
func (g *group) reads(c natsjs.ConsumerConfig) bool {
	filters := c.FilterSubjects
	if c.FilterSubject != "" {
		filters = []string{c.FilterSubject}
	} else if len(filters) == 0 {
		// Without a filter it is the group's only if the stream holds nothing else.
		return len(g.route.config.Subjects) > 0 && covered([]string{g.config.FilterSubject}, g.route.config.Subjects...)
	}
	return slices.Equal(filters, []string{g.config.FilterSubject})
}
