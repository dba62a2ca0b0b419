package jetstream

import (
	"cmp"
	"fmt"
	"slices"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// compareReplicas takes zero for the default, which only a cluster can fall short of.
func compareReplicas(d *providerkit.Differences, want int, have natsjs.StreamConfig, clustered bool) {
	switch {
	case want > 0:
		d.Compare("replicas", want, have.Replicas)
	case clustered && have.Replicas < defaultReplicasFor(have):
		d.Compare("replicas", defaultReplicas, have.Replicas)
	}
}

// drift lists where the stream differs from what each of its channels asks for.
// A setting that a channel does not state is compared with its default.
func (r *route) drift() []provider.Drift {
	d := &providerkit.Differences{Resource: "stream " + r.name}
	have := r.config
	for i, c := range r.plan.Channels {
		want := r.plan.asked[i]
		if want.Stream != "" {
			d.Compare("name", want.Stream, have.Name)
		}
		compareReplicas(d, want.Replicas, have, r.clustered)
		d.Compare("retention", retentions[want.Retention], have.Retention)
		d.Compare("maxAge", want.MaxAge, have.MaxAge)
		d.Compare("maxBytes", want.MaxBytes, max(have.MaxBytes, 0))
		d.Compare("maxMessages", want.MaxMessages, max(have.MaxMsgs, 0))
		if want := subject.Enumerate(c); !covered(have.Subjects, want...) {
			d.Compare("subjects", want, have.Subjects)
		}
	}
	d.Compare("storage", natsjs.FileStorage, have.Storage)
	d.Compare("maxMessagesPerSubject", 0, max(have.MaxMsgsPerSubject, 0))
	if have.MaxBytes > 0 || have.MaxMsgs > 0 {
		d.Compare("discard", natsjs.DiscardNew, have.Discard)
	}
	// A stream cannot remember ids for longer than it keeps messages.
	if window := atMost(duplicateWindow, have.MaxAge); have.Duplicates < window && len(have.Subjects) > 0 {
		d.Compare("duplicateWindow", window, have.Duplicates)
	}
	return d.Found
}

// consumerDrift lists where the group's consumer differs from the subscription.
func (g *group) consumerDrift(have natsjs.ConsumerConfig) []provider.Drift {
	d := &providerkit.Differences{Resource: "consumer " + g.route.name + "/" + have.Name}
	d.Compare("deliver", describeStart(g.config), startOf(have))
	if !g.mayChange(have) {
		d.Compare("ackWait", g.config.AckWait, have.AckWait)
		d.Compare("maxAckPending", g.config.MaxAckPending, have.MaxAckPending)
	}
	if have.Replicas > 0 && have.Replicas < g.route.config.Replicas {
		d.Compare("replicas", g.route.config.Replicas, have.Replicas)
	}
	return d.Found
}

// checkConsumer fails if the consumer could not keep the group's guarantees.
func (g *group) checkConsumer(have natsjs.ConsumerConfig) error {
	var fault string
	switch {
	case have.DeliverSubject != "":
		fault = "it is a push consumer; replace it with a pull consumer at the same position, or give the group another name"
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
	return fatalError{fmt.Errorf("consumer %s/%s cannot be used: %s", g.route.name, have.Name, fault)}
}

// reads reports whether a consumer's filter is the group's.
func (g *group) reads(c natsjs.ConsumerConfig) bool {
	if c.FilterSubject == "" && len(c.FilterSubjects) == 0 {
		// Without a filter it is the group's only if the stream holds nothing else.
		return holdsOnly(g.route.config, g.config.FilterSubject)
	}
	return slices.Equal(filtersOf(c), []string{g.config.FilterSubject})
}

func filtersOf(c natsjs.ConsumerConfig) []string {
	if len(c.FilterSubjects) > 0 {
		return c.FilterSubjects
	}
	return []string{cmp.Or(c.FilterSubject, ">")}
}

// holdsOnly reports whether every message of a stream matches filter.
func holdsOnly(c natsjs.StreamConfig, filter string) bool {
	return len(c.Subjects) > 0 && len(c.Sources) == 0 && covered([]string{filter}, c.Subjects...)
}
