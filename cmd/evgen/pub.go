package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

// firstExample is the value of --example with no name.
const firstExample = "(first)"

type pubCommand struct {
	broker   brokerFlags
	payloads payloadFlags
	params   namedValues
	asJSON   func() bool

	example, id, key, actor, correlation, source, summary string
}

func newPub() *cobra.Command {
	var p pubCommand
	cmd := &cobra.Command{
		Use:   "pub SPEC MESSAGE [FILE]",
		Short: "Validate and publish an event",
		Long: `Pub publishes a payload from a file, from standard input or from the message's
example, as generated code would: validated, encrypted and in its envelope.
With --lines, nothing is published unless every line is valid.`,
		Example: `  evgen pub asyncapi.yaml order.created order.json --channel orders --param region=eu
  evgen pub asyncapi.yaml payment.completed --example --header tenant=acme --url nats://127.0.0.1:4222`,
		Args: cobra.RangeArgs(2, 3),
		RunE: p.run,
	}
	p.broker.register(cmd)
	p.payloads.register(cmd)
	p.asJSON = formatFlag(cmd)
	flags := cmd.Flags()
	flags.VarP(&p.params, "param", "p", "a parameter of the channel's address (repeatable)")
	flags.StringVar(&p.example, "example", "", "publish the message's first example, or the one of this `NAME`")
	flags.Lookup("example").NoOptDefVal = firstExample
	flags.StringVar(&p.id, "id", "", "the event's `ID`, which makes the publish safe to repeat")
	flags.StringVar(&p.key, "key", "", "the `KEY` of a message whose document locates none")
	flags.StringVar(&p.actor, "actor", "", "who caused the event, as `TYPE:ID`")
	flags.StringVar(&p.correlation, "correlation-id", "", "the correlation `ID`")
	flags.StringVar(&p.source, "source", "evgen", "the event's source, a `URI`")
	flags.StringVar(&p.summary, "summary", "", "a `LINE` for people, which is never encrypted")
	cmd.MarkFlagsMutuallyExclusive("lines", "id")
	cmd.MarkFlagsMutuallyExclusive("example", "lines", "raw")
	return cmd
}

func (p *pubCommand) run(cmd *cobra.Command, args []string) error {
	actorType, actorID, ok := strings.Cut(p.actor, ":")
	switch {
	case p.actor != "" && !ok:
		return usagef("--actor %q is not of the form TYPE:ID", p.actor)
	case p.example != "" && len(args) > 2:
		return usagef("there is both --example and the file %q; an example is named as --example=NAME", args[2])
	}
	if err := p.broker.open(cmd, args[0]); err != nil {
		return err
	}
	m, channel, err := p.target(args[1])
	if err != nil {
		return usageError{err}
	}
	inputs, err := p.inputs(cmd, m, args[2:])
	if err != nil {
		return err
	}
	params := provider.Headers(p.params)
	headers := provider.Headers(p.payloads.headers)
	opts := []bus.PublishOption{
		bus.WithID(p.id), bus.WithKey(p.key), bus.WithActor(actorType, actorID),
		bus.WithCorrelationID(p.correlation), bus.WithSource(p.source), bus.WithSummary(p.summary),
	}
	show := func(r bus.Receipt) error { return p.print(cmd, m, channel, r) }
	return p.broker.connected(cmd, live.Publishing, func(s *live.Session) error {
		if len(inputs) > 1 {
			return publishLines(cmd, inputs, show, func(part []live.Input) ([]bus.Outcome, error) {
				return s.PublishLines(cmd.Context(), channel, m, part, params, headers, opts...)
			})
		}
		receipt, err := s.Publish(cmd.Context(), channel, m, inputs[0], params, headers, opts...)
		if err != nil {
			return err
		}
		return show(receipt)
	})
}

// publishLines sends ever larger parts, so that a fault which all lines share shows on the first. It stops after a
// part with a failure, and names each line of it that failed.
func publishLines(cmd *cobra.Command, lines []live.Input, show func(bus.Receipt) error, send func([]live.Input) ([]bus.Outcome, error)) error {
	const largestPart = 512
	for done := 0; done < len(lines); {
		part := lines[done:min(done+min(done+1, largestPart), len(lines))]
		outcomes, err := send(part)
		if outcomes == nil {
			return err
		}
		failed := 0
		for i, o := range outcomes {
			if o.Err != nil {
				failed++
				fmt.Fprintln(cmd.ErrOrStderr(), printable(fmt.Sprintf("%s: error: %v", part[i].Pos, o.Err)))
			} else if err := show(o.Receipt); err != nil {
				return err
			}
		}
		done += len(part)
		if failed > 0 {
			return fmt.Errorf("%d of %d lines were published: all up to line %d, but for those named above", done-failed, len(lines), part[len(part)-1].Pos.Line)
		}
	}
	return nil
}

// target finds the message and its channel, and checks that the flags are enough to publish there.
func (p *pubCommand) target(name string) (*live.Message, *live.Channel, error) {
	doc := p.broker.doc
	channel := p.payloads.channel
	m, err := doc.Message(name, channel)
	if err == nil && channel == "" {
		channel, err = doc.ChannelOf(m, name)
	}
	if err != nil {
		return nil, nil, err
	}
	channels, err := doc.Channels(p.broker.server, p.broker.address, channel)
	switch {
	case err != nil:
		return nil, nil, err
	case m.Info().Encrypt && p.broker.keys == nil:
		return nil, nil, needKeys("the encrypted message " + m.Name())
	case m.Info().Key.In != "" && p.key != "":
		return nil, nil, fmt.Errorf("--key does not apply: %s has its key in its %s", m.Name(), m.Info().Key.In)
	}
	return m, channels[0], channels[0].CheckParams(provider.Headers(p.params))
}

func (p *pubCommand) inputs(cmd *cobra.Command, m *live.Message, files []string) (inputs []live.Input, err error) {
	var diags diag.List
	switch {
	case p.example != "":
		name := p.example
		if name == firstExample {
			name = ""
		}
		inputs, err = m.Example(name, &diags)
		if err != nil {
			return nil, usageError{err}
		}
	case !m.HasPayload() && len(files) > 0:
		return nil, usagef("%s has no payload, so it takes no file", m.Name())
	case !m.HasPayload():
		inputs = make([]live.Input, 1)
	default:
		inputs = p.payloads.read(cmd, m, append(files, "-")[0], &diags)
	}
	return inputs, report(cmd, &diags)
}

func (p *pubCommand) print(cmd *cobra.Command, m *live.Message, c *live.Channel, r bus.Receipt) error {
	if p.asJSON() {
		return printJSON(cmd.OutOrStdout(), struct {
			ID        string `json:"id"`
			Type      string `json:"type"`
			Channel   string `json:"channel"`
			Partition int32  `json:"partition"`
			Sequence  uint64 `json:"sequence"`
			Duplicate bool   `json:"duplicate,omitempty"`
		}{r.ID, m.Name(), c.Spec.Name, r.Partition, r.Sequence, r.Duplicate})
	}
	outcome := "published"
	if r.Duplicate {
		outcome = "had already published"
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(fmt.Sprintf("%s %s %s on %s", outcome, m.Name(), r.ID, c.Spec.Name)))
	return err
}
