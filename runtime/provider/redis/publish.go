package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func (p *connection) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	result := p.PublishBatch(ctx, []provider.Outgoing{*m})[0]
	return result.Position, result.Err
}

func (p *connection) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	return p.send(ctx, len(batch), func(i int) ([]any, error) { return p.publishCommand(ctx, &batch[i]) })
}

func (p *connection) publishCommand(ctx context.Context, m *provider.Outgoing) ([]any, error) {
	frame, err := encodeFrame(&m.Message, p.maxSize)
	if err := cmp.Or(p.life.Usable(ctx), err); err != nil {
		return nil, err
	}
	if m.Reply || m.Channel.Transient {
		return []any{"publish", m.Address, frame}, nil
	}
	stream, err := p.streamOf(ctx, m.Channel)
	command := []any{"xadd", stream}
	if p.config.NoCreate {
		command = append(command, "nomkstream")
	}
	command = append(command, "*", frameField, frame)
	if m.Address != stream {
		command = append(command, addressField, m.Address)
	}
	return command, err
}

// send runs the n commands that build returns, and waits for a server that is down or loading. They are
// one transaction, so that a server which runs out of memory does not refuse one event and store the next.
func (p *connection) send(ctx context.Context, n int, build func(i int) ([]any, error)) []provider.Result {
	results := make([]provider.Result, n)
	replies := make([]*goredis.Cmd, n)
	err := providerkit.Retry(ctx, neverRan, func() error {
		pipe := p.client.TxPipeline()
		if n == 1 {
			pipe = p.client.Pipeline()
		}
		for i := range n {
			command, err := build(i)
			results[i].Err = err
			if err == nil {
				replies[i] = pipe.Do(ctx, command...)
			}
		}
		return providerkit.Await(ctx, func() error { return exec(ctx, pipe) })
	})
	for i, reply := range replies {
		if results[i].Err == nil {
			results[i] = resultOf(reply, err)
		}
	}
	return results
}

// resultOf returns the outcome of a command whose transaction has ended with err.
func resultOf(reply *goredis.Cmd, err error) provider.Result {
	switch {
	case neverRan(err):
	case errors.Is(err, os.ErrDeadlineExceeded): // a socket's deadline can fire just before the context's own
		err = providerkit.Unknown(errors.Join(err, context.DeadlineExceeded))
	case err != nil && !isRefusal(err):
		err = providerkit.Unknown(err)
	case errors.Is(reply.Err(), goredis.Nil):
		err = fmt.Errorf("the stream is missing: %w", provider.ErrNoCreate)
	case reply.Val() == nil:
		err = cmp.Or(reply.Err(), err)
	default:
		id, _ := reply.Val().(string) // Pub/Sub answers with a number
		position, _ := parseID(id)
		return provider.Result{Position: position}
	}
	return provider.Result{Err: atKey(fmt.Sprint(reply.Args()[1]), err)}
}

// isRefusal reports whether err is the server's answer, and not a fault of the connection.
func isRefusal(err error) bool { return errors.As(err, new(goredis.Error)) }

// neverRan reports whether err passes by itself, and came before the server ran anything.
func neverRan(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op == "dial"
	}
	return goredis.IsLoadingError(err) || goredis.IsReadOnlyError(err) || errors.Is(err, goredis.ErrPoolTimeout)
}

// exec sends a pipeline with any further commands, and returns its first error.
func exec(ctx context.Context, pipe goredis.Pipeliner, commands ...goredis.Cmder) error {
	_, err := pipe.Pipelined(ctx, func(goredis.Pipeliner) error { return pipe.BatchProcess(ctx, commands...) })
	return err
}
