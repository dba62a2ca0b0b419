package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// idleAfterCount is how long a run with --count waits for the application's last events.
const idleAfterCount = 2 * time.Second

type mockCommand struct {
	broker                      brokerFlags
	asJSON                      func() bool
	params                      namedValues
	channels, messages, replies []string
	triggers                    string
	rate                        float64
	count, seed                 uint64
	idle                        time.Duration
	quiet                       bool
}

func newMock() *cobra.Command {
	var m mockCommand
	cmd := &cobra.Command{
		Use:   "mock SPEC --url URL",
		Short: "Play the other side, so that a service can run alone",
		Long: `Mock sends valid, varied events for what the application receives, answers its
requests, and checks and prints what it sends. It connects only to --url and
--schema-registry, and never to the document's servers. It exits 1 if the
application sent an invalid event, or an event or a request did not get through.

evgen-broker starts a local broker for it.`,
		Example: `  evgen mock asyncapi.yaml --url nats://127.0.0.1:4222
  evgen mock asyncapi.yaml --url nats://127.0.0.1:4222 --rate 50 --count 500 --seed 7 --quiet`,
		Args: cobra.ExactArgs(1),
		RunE: m.run,
	}
	m.broker.register(cmd)
	m.broker.registerDecrypt(cmd)
	m.asJSON = formatFlag(cmd)
	flags := cmd.Flags()
	flags.Lookup("url").Usage = "the `URL` of the broker, or of a WebSocket application (required)"
	flags.Lookup("server").Usage = "take the channels, path and bindings of the document's server of this `NAME`"
	flags.Lookup("timeout").Usage = "how long to wait for the connection, for each publish and for each reply"
	flags.Lookup("no-create").Usage = "fail where a stream, topic or queue is missing"
	flags.Float64Var(&m.rate, "rate", 1, "send `N` events a second; with 0, only answer and watch")
	flags.Uint64VarP(&m.count, "count", "n", 0, "send `N` events, and then stop once the application is idle")
	flags.DurationVar(&m.idle, "idle", 0, "when all is sent, stop once no event has come for this long (default 2s with --count)")
	flags.Uint64Var(&m.seed, "seed", 0, "send the values of this `NUMBER` again; by default each run has its own")
	flags.StringArrayVarP(&m.channels, "channel", "c", nil, "send only on the channel of this `NAME` (repeatable)")
	flags.StringArrayVarP(&m.messages, "message", "m", nil, "send only the message of this `NAME` (repeatable)")
	flags.StringArrayVar(&m.replies, "reply", nil, "answer with the message of this `NAME`, where several may answer (repeatable)")
	flags.VarP(&m.params, "param", "p", "send only to the addresses with this parameter (repeatable)")
	flags.StringVar(&m.triggers, "triggers", "", "play the other side of this trigger `FILE` too")
	flags.BoolVarP(&m.quiet, "quiet", "q", false, "print only what the application sends")
	return cmd
}

func (m *mockCommand) run(cmd *cobra.Command, args []string) error {
	if err := m.checkFlags(cmd); err != nil {
		return err
	}
	if err := m.broker.open(cmd, args[0]); err != nil {
		return err
	}
	mock, err := m.plan(cmd)
	if err != nil {
		return err
	}
	var hadRegistry bool
	m.broker.server, hadRegistry = live.WithoutRegistry(m.broker.server)
	if hadRegistry && m.broker.registry == "" {
		mock.Notes = append(mock.Notes, "the document's schema registry is not used: pass --schema-registry to use one")
	}
	m.broker.extra = mock.BusOptions()

	out := newMockOutput(cmd, m.asJSON(), m.quiet)
	err = m.broker.connected(cmd, live.Publishing, func(s *live.Session) error {
		out.fit(mock.Channels())
		if err := mock.Start(cmd.Context(), s, out); err != nil {
			return err
		}
		m.announce(cmd, mock)
		if behind := mock.Send(cmd.Context(), m.rate, m.count); behind > time.Second {
			fmt.Fprintf(cmd.ErrOrStderr(), "note: the rate was not kept: the sending fell %v behind\n", behind.Round(time.Second))
		}
		m.linger(cmd.Context(), out.activity)
		return nil
	})
	if err != nil {
		return err
	}
	return out.finish()
}

func (m *mockCommand) checkFlags(cmd *cobra.Command) error {
	switch {
	case strings.TrimSpace(m.broker.url) == "":
		return usagef("mock needs --url, such as nats://127.0.0.1:4222: it never connects to the document's servers")
	case m.rate < 0 || math.IsNaN(m.rate):
		return usagef("--rate must be zero or more")
	case m.rate == 0 && (m.count > 0 || len(m.messages) > 0):
		return usagef("--count and --message need a --rate above zero")
	case m.idle < 0:
		return usagef("--idle must be zero or more")
	}
	if !cmd.Flags().Changed("seed") {
		m.seed = rand.Uint64N(1_000_000)
	}
	if m.count > 0 && !cmd.Flags().Changed("idle") {
		m.idle = idleAfterCount
	}
	return nil
}

func (m *mockCommand) plan(cmd *cobra.Command) (mock *live.Mock, err error) {
	config := live.MockConfig{Params: provider.Headers(m.params), Seed: m.seed, Silent: m.rate == 0}
	config.Routes, err = m.broker.routes(cmd, m.triggers)
	if err != nil {
		return nil, err
	}
	config.Types, err = m.broker.messageNames(m.messages)
	if err != nil {
		return nil, err
	}
	config.Replies, err = m.broker.messageNames(m.replies)
	if err != nil {
		return nil, err
	}
	config.Channels, config.SendOn, err = m.findChannels()
	if err != nil {
		return nil, usageError{err}
	}
	mock, err = m.broker.doc.NewMock(config)
	if err != nil {
		return nil, usageError{err}
	}
	if name := mock.Encrypted(); name != "" && m.broker.keys == nil {
		return nil, needKeys("the encrypted message " + name)
	}
	if m.count > 0 && len(mock.Sends()) == 0 {
		return nil, usagef("--count does not apply, as there is nothing to send: use --idle to stop")
	}
	return mock, nil
}

// findChannels returns all that the mock may use, and those that --channel names.
func (m *mockCommand) findChannels() (all, named []*live.Channel, err error) {
	doc := m.broker.doc
	all, err = doc.Channels(m.broker.server, "")
	if len(m.channels) == 0 && m.broker.address == "" {
		return all, nil, err
	}
	named, err = doc.Channels(m.broker.server, m.broker.address, m.channels...)
	if m.broker.address != "" {
		all = slices.Concat(all, named)
	}
	return all, named, err
}

func (m *mockCommand) announce(cmd *cobra.Command, mock *live.Mock) {
	sending := "sending nothing"
	if names := mock.Sends(); len(names) > 0 {
		sending = fmt.Sprintf("sending %s at %g a second", fewOf(names), m.rate)
	}
	var addresses []string
	for _, c := range mock.Watches() {
		addresses = append(addresses, c.Spec.Address)
	}
	for _, note := range mock.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), printable("note: "+note))
	}
	fmt.Fprintln(cmd.ErrOrStderr(), printable(fmt.Sprintf("%s; watching %s; seed %d", sending, cmp.Or(fewOf(addresses), "nothing"), m.seed)))
}

// fewOf lists the first names, and counts the rest.
func fewOf(names []string) string {
	const shown = 4
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// linger returns on an interrupt, or once the application has been idle for long enough.
func (m *mockCommand) linger(ctx context.Context, activity <-chan struct{}) {
	for {
		var idle <-chan time.Time
		if m.idle > 0 || m.count > 0 {
			idle = time.After(m.idle)
		}
		select {
		case <-activity:
		case <-idle:
			return
		case <-ctx.Done():
			return
		}
	}
}
