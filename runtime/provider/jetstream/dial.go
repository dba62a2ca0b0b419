package jetstream

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func init() { provider.Register(dial, "nats", "tls") }

func dial(ctx context.Context, c provider.Config) (provider.Provider, error) {
	hosts := c.Hosts
	if len(hosts) == 0 {
		hosts = []string{c.URL.Host}
	}
	urls := c.URL.Scheme + "://" + strings.Join(hosts, ","+c.URL.Scheme+"://")
	nc, err := connect(ctx, urls, connectOptions(c))
	if err != nil {
		return nil, fmt.Errorf("nats: connect to %s: %w", urls, err)
	}
	p, err := New(nc, func(s *settings) { s.log, s.noCreate, s.ownsConn = c.Logger, c.NoCreate, true })
	if err != nil {
		nc.Close()
		return nil, err
	}
	return p, nil
}

func connectOptions(c provider.Config) []nats.Option {
	options := []nats.Option{
		nats.Name(c.Application),
		nats.Timeout(attemptTimeout),
		nats.PingInterval(10 * time.Second),
		// A write that a silent server does not take holds up every other call.
		nats.FlusherTimeout(attemptTimeout),
		nats.ReconnectOnFlusherError(),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		// What the client buffered in an outage would overtake what the outage lost.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { c.Logger.Warn("nats: connection lost", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { c.Logger.Info("nats: connection restored") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			c.Logger.Error("nats: client error", "error", err)
		}),
	}
	if c.TLS != nil {
		options = append(options, nats.Secure(c.TLS))
	} else if c.Server.Protocol == "tls" {
		options = append(options, nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12}))
	}
	if c.Credentials.User != "" {
		options = append(options, nats.UserInfo(c.Credentials.User, c.Credentials.Password))
	}
	if c.Credentials.Token != "" {
		options = append(options, nats.Token(c.Credentials.Token))
	} else if c.Credentials.Password == "" {
		options = append(options, nats.Token(c.Credentials.User)) // as in nats://TOKEN@host
	}
	if c.Credentials.File != "" {
		options = append(options, nats.UserCredentials(c.Credentials.File))
	}
	return options
}

// connect is nats.Connect, which takes no context.
func connect(ctx context.Context, urls string, options []nats.Option) (*nats.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	type result struct {
		nc  *nats.Conn
		err error
	}
	done := make(chan result)
	go func() {
		nc, err := nats.Connect(urls, options...)
		select {
		case done <- result{nc, err}:
		case <-ctx.Done():
			nc.Close()
		}
	}()
	select {
	case r := <-done:
		return r.nc, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
