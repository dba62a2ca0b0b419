package jetstream

import (
	"cmp"
	"fmt"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var deliverPolicies = map[provider.StartPolicy]natsjs.DeliverPolicy{
	provider.StartAll:            natsjs.DeliverAllPolicy,
	provider.StartLast:           natsjs.DeliverLastPolicy,
	provider.StartNew:            natsjs.DeliverNewPolicy,
	provider.StartLastPerSubject: natsjs.DeliverLastPerSubjectPolicy,
	provider.StartSequence:       natsjs.DeliverByStartSequencePolicy,
	provider.StartTime:           natsjs.DeliverByStartTimePolicy,
}

func setStart(c *natsjs.ConsumerConfig, s provider.Start) error {
	policy, ok := deliverPolicies[cmp.Or(s.Policy, provider.StartAll)]
	if !ok {
		return fmt.Errorf("deliver policy %q: %w", s.Policy, provider.ErrUnsupported)
	}
	c.DeliverPolicy = policy
	c.OptStartSeq = 0
	c.OptStartTime = nil
	switch s.Policy {
	case provider.StartSequence:
		c.OptStartSeq = max(s.Sequence, 1)
	case provider.StartTime:
		c.OptStartTime = &s.Time
	}
	return nil
}

// describeStart returns a consumer's deliver policy as a document would state it.
func describeStart(c natsjs.ConsumerConfig) string {
	switch {
	case c.OptStartSeq > 0:
		return fmt.Sprint("sequence ", c.OptStartSeq)
	case c.OptStartTime != nil:
		return "time " + c.OptStartTime.UTC().Format(time.RFC3339Nano)
	}
	for name, policy := range deliverPolicies {
		if policy == c.DeliverPolicy {
			return string(name)
		}
	}
	return c.DeliverPolicy.String()
}

// startOf returns where the consumer's group first started.
func startOf(c natsjs.ConsumerConfig) string { return cmp.Or(c.Metadata[startKey], describeStart(c)) }
