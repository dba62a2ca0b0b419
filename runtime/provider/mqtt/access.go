package mqtt

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// errNoAccess says that the broker keeps this user from evgen's own topics.
var errNoAccess = errors.New("this user may not use evgen's own topics")

// denialLasts is how long a refusal is believed, so that a mended ACL needs no restart.
const denialLasts = time.Minute

// access is the outcome of the last probe.
type access struct {
	mu     sync.Mutex
	err    error
	probed time.Time
}

// checkAccess finds out whether the topics under the prefix can be used. It asks
// on a connection of its own, because many brokers cut one that tries what it may not.
func (c *client) checkAccess(ctx context.Context, pub *publisher) error {
	a := &c.access
	a.mu.Lock()
	known, err := !a.probed.IsZero() && (a.err == nil || time.Since(a.probed) < denialLasts), a.err
	a.mu.Unlock()
	if known {
		return err
	}
	probe, err := c.openPublisher(ctx, nil)
	if err != nil {
		return err
	}
	_, err = probe.retained(ctx, c.prefix+"probe")
	probe.close(ctx)
	if err != nil {
		// It was no refusal if the broker has gone altogether.
		if gone := c.roundTrip(ctx, pub.connection); gone != nil {
			return gone
		}
		err = fmt.Errorf("%w (%w): allow it %s#, or give the URL another prefix", errNoAccess, err, c.prefix)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.err, a.probed = err, time.Now()
	return err
}
