package jetstream

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// An operator's stream may store a message under another subject than it was sent to.

// storedAs returns the subjects that the stream's transform gives to some of
// filter's messages, or "" if it leaves them all alone.
func (r *route) storedAs(filter string) string {
	t := r.config.SubjectTransform
	if t == nil || !subject.Overlap(cmp.Or(t.Source, ">"), filter) {
		return ""
	}
	levels := strings.Split(t.Destination, ".")
	for i, level := range levels {
		if strings.Contains(level, "{{") || strings.HasPrefix(level, "$") {
			levels[i] = "*"
		}
	}
	return strings.Join(levels, ".")
}

// checkFilter refuses a consumer that the server would accept and then pass over.
func (r *route) checkFilter(filter string) error {
	if stored := r.storedAs(filter); stored != "" && !subject.Covers(filter, stored) {
		return fmt.Errorf("stream %s has a subject transform that stores %s as %s, where the channel would not find it", r.name, filter, stored)
	}
	return nil
}

// checkExpectation refuses a condition on a subject that the message is not stored under.
func (p *Provider) checkExpectation(m *provider.Outgoing) error {
	if m.Expect.Scope != provider.ExpectSubject || isCore(m) {
		return nil
	}
	if r := p.cachedRoute(cmp.Or(m.Channel.Address, m.Address)); r != nil && r.storedAs(m.Address) != "" {
		return fmt.Errorf("an expected subject sequence under the subject transform of stream %s: %w", r.name, provider.ErrUnsupported)
	}
	return nil
}
