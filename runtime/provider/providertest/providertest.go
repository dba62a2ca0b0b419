// Package providertest is the one suite that every provider passes.
//
// It reads what a provider claims, from its [provider.Capabilities] and the
// optional interfaces that it implements, and checks each claim: first against
// the provider alone, then through a bus. Every name that it creates is unique
// and starts with "evgentest", so it can share a real server. It deletes nothing.
package providertest

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Broker is a running server, and what the suite cannot learn from the provider.
type Broker struct {
	// Connect returns a new connection, as another process would have. The suite closes it.
	Connect func(t *testing.T) provider.Provider
	// Restart stops the server and starts it again at the same address, with what
	// it had stored. The suite calls it once. If nil, the tests of a restart are skipped.
	Restart func(t *testing.T)
	// Prepare, if set, adds bindings to each channel before its first use.
	Prepare func(c *provider.Channel)
	// Separator divides the levels of an address. The default is ".".
	Separator string
	// MaxMessageSize is the server's size limit, to within a factor of two. If
	// zero, the tests at the limit are skipped.
	MaxMessageSize int
	// AckWait is the shortest that works on a busy machine. The default is 2s.
	AckWait time.Duration
	// Keys says that [provider.Message.Key] travels.
	Keys bool
	// LowersHeaders says that the names of headers arrive in lower case.
	LowersHeaders bool
	// CountsDeliveries says that [provider.Incoming.Deliveries] grows when a
	// message that was given back is delivered again.
	CountsDeliveries bool
	// Skip gives, by a test's name, the reason why it cannot apply.
	Skip map[string]string
}

// test is one check. Those that restart the server run after the others.
type test struct {
	name     string
	run      func(*fixture)
	restarts bool
}

// width is how many tests run at once. They mostly wait, so it is not tied to
// the number of processors, as t.Parallel is.
const width = 8

// Run calls start once and runs the suite on the broker. start stops its server
// with t.Cleanup; any goroutine that is left after that fails the test, so the
// caller must not be parallel. Run it under the race detector too.
func Run(t *testing.T, start func(t *testing.T) Broker) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })

	broker := start(t)
	broker.Separator = cmp.Or(broker.Separator, ".")
	broker.AckWait = cmp.Or(broker.AckWait, 2*time.Second)
	tests := slices.Concat(publishTests, groupTests, startTests, letterTests, deliveryTests, failureTests, waitingTests, featureTests)
	for name := range broker.Skip {
		if !slices.ContainsFunc(tests, func(c test) bool { return c.name == name }) {
			t.Errorf("Skip names %q, which is no test of the suite", name)
		}
	}
	run := func(c test, restart func()) {
		t.Run(c.name, func(t *testing.T) {
			if reason, ok := broker.Skip[c.name]; ok {
				t.Skip(reason)
			}
			c.run(newFixture(t, broker, restart))
		})
	}

	var running sync.WaitGroup
	slots := make(chan struct{}, width)
	for _, c := range tests {
		if !c.restarts {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				run(c, nil)
			})
		}
	}
	running.Wait()

	// A server can take long to start, so these tests share one restart.
	var preparing sync.WaitGroup
	var wanted atomic.Bool
	restarted := make(chan struct{})
	defer running.Wait()
	defer close(restarted)
	for _, c := range tests {
		if c.restarts {
			preparing.Add(1)
			prepared := sync.OnceFunc(preparing.Done)
			running.Go(func() {
				defer prepared()
				run(c, func() {
					wanted.Store(true)
					prepared()
					<-restarted
				})
			})
		}
	}
	preparing.Wait()
	if wanted.Load() {
		broker.Restart(t)
	}
}
