package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Publish implements [provider.Provider].
func (p *connection) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	result := p.PublishBatch(ctx, []provider.Outgoing{*m})[0]
	return result.Position, result.Err
}

// PublishBatch implements [provider.BatchPublisher]. A batch is one transaction, so
// that a server which runs out of memory does not refuse one event and store the next.
func (p *connection) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	results := make([]provider.Result, len(batch))
	var commands []goredis.Cmder
	var indexes []int
	for i := range batch {
		command, err := p.publishCommand(ctx, &batch[i])
		if err != nil {
			results[i].Err = err
			continue
		}
		commands = append(commands, command)
		indexes = append(indexes, i)
	}
	if len(commands) == 0 {
		return results
	}
	err := p.send(ctx, commands)
	for n, i := range indexes {
		results[i].Err = err
		if err == nil {
			results[i] = resultOf(commands[n], batch[i].Address)
		}
	}
	return results
}

func (p *connection) publishCommand(ctx context.Context, m *provider.Outgoing) (goredis.Cmder, error) {
	if err := p.usable(ctx); err != nil {
		return nil, err
	}
	frame, err := encodeFrame(&m.Message)
	if err != nil {
		return nil, err
	}
	if len(frame) > p.maxSize {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", provider.ErrTooLarge, len(frame), p.maxSize)
	}
	if m.Reply || m.Channel.Transient {
		return goredis.NewIntCmd(ctx, "publish", m.Address, frame), nil
	}
	stream, err := p.streamFor(ctx, m.Channel, m.Address)
	if err != nil {
		return nil, err
	}
	args := []any{"xadd", stream}
	if p.config.NoCreate {
		args = append(args, "nomkstream")
	}
	args = append(args, "*", frameField, frame)
	if m.Address != stream {
		args = append(args, addressField, m.Address)
	}
	return goredis.NewStringCmd(ctx, args...), nil
}

// send runs the commands, and waits for a server that is down or loading. After nil, each command has its answer.
func (p *connection) send(ctx context.Context, commands []goredis.Cmder) error {
	var backoff providerkit.Backoff
	for {
		err := providerkit.Await(ctx, func() error { return p.run(ctx, commands) })
		switch {
		case err == nil:
			return nil
		case neverRan(err):
			if !backoff.Wait(ctx) {
				return fmt.Errorf("redis: %w while not connected (%s)", ctx.Err(), err.Error())
			}
		case goredis.IsAuthError(err):
			return fmt.Errorf("redis: %w", err)
		case isRefusal(err):
			return nil
		default:
			return providerkit.Unknown(errors.Join(err, deadlineError(ctx)))
		}
	}
}

func (p *connection) run(ctx context.Context, commands []goredis.Cmder) error {
	if len(commands) == 1 {
		return p.client.Process(ctx, commands[0])
	}
	_, err := p.client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
		for _, command := range commands {
			command.SetErr(nil) // that of an earlier try
		}
		return tx.BatchProcess(ctx, commands...)
	})
	return err
}

func resultOf(command goredis.Cmder, address string) provider.Result {
	err := command.Err()
	if errors.Is(err, goredis.Nil) {
		err = fmt.Errorf("its stream is missing: %w", provider.ErrNoCreate)
	}
	added, isStream := command.(*goredis.StringCmd)
	if err == nil && isStream && added.Val() == "" {
		err = providerkit.Unknown(errors.New("the server gave no ID"))
	}
	var result provider.Result
	if err != nil {
		result.Err = fmt.Errorf("redis: publishing to %s: %w", address, err)
	} else if isStream {
		result.Position, _ = parseID(added.Val())
	}
	return result
}

// isRefusal reports whether err is the server's answer, and not a fault of the connection.
func isRefusal(err error) bool {
	_, ok := errors.AsType[goredis.Error](err)
	return ok
}

// neverRan reports whether err passes by itself, and came before the server ran anything.
func neverRan(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op == "dial"
	}
	return goredis.IsLoadingError(err) || goredis.IsReadOnlyError(err) || errors.Is(err, goredis.ErrPoolTimeout)
}

// deadlineError is ctx.Err by the clock. A socket's deadline can fire just before the context's own.
func deadlineError(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}
