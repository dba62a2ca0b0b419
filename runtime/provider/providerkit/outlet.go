package providerkit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Outlet passes deliveries to the bus until it is stopped.
type Outlet struct {
	mu      sync.Mutex
	deliver func(provider.Delivery)
}

// NewOutlet returns an outlet that calls deliver.
func NewOutlet(deliver func(provider.Delivery)) *Outlet { return &Outlet{deliver: deliver} }

// Deliver hands d over, unless the outlet is stopped.
func (o *Outlet) Deliver(d provider.Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.deliver != nil {
		o.deliver(d)
	}
}

// Stop returns once no delivery is being handed over, and none will be.
func (o *Outlet) Stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.deliver = nil
}

// Limits returns the subscription's AckWait and MaxPending, with defaults for
// zero. MaxPending is capped, because AMQP and MQTT count pending messages in 16 bits.
func Limits(s provider.Subscription) (ackWait time.Duration, maxPending int) {
	ackWait = cmp.Or(s.AckWait, 30*time.Second)
	maxPending = min(cmp.Or(s.MaxPending, 256), 1<<16-1)
	return ackWait, maxPending
}

// Digest returns 18 hexadecimal digits that stand for parts in a broker's names.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:9])
}

// Shape identifies a channel without its parameters' names, which two documents may spell differently.
func Shape(c *provider.Channel) string {
	return cmp.Or(strings.Join(c.Template().Literals(), "{}"), c.Name)
}

// Unknown marks err as that of a publish which the broker may have stored.
func Unknown(err error) error { return fmt.Errorf("%w: %w", provider.ErrOutcomeUnknown, err) }

// CheckStart refuses a start in the past, which a broker that keeps no history cannot give.
func CheckStart(s provider.Start) error {
	if s.Policy != provider.StartDefault && s.Policy != provider.StartNew {
		return fmt.Errorf("deliver policy %q needs a broker that keeps history: %w", s.Policy, provider.ErrUnsupported)
	}
	return nil
}
