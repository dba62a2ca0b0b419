package jetstream

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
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
	d := &dialer{login: login{config: c}}
	nc, err := connect(ctx, urls, d.options())
	if err != nil {
		return nil, fmt.Errorf("nats: connect to %s: %w", urls, err)
	}
	p, err := New(nc, func(s *settings) {
		s.log = c.Logger
		s.noCreate = c.NoCreate
		s.dialer = d
	})
	if err != nil {
		nc.Close()
		return nil, err
	}
	return p, nil
}

// dialer opens the sockets of a connection that the provider owns.
type dialer struct {
	login
	// failure is why the connection was last lost, or could not be made again.
	failure atomic.Pointer[error]
}

// Dial implements [nats.CustomDialer].
func (d *dialer) Dial(network, address string) (net.Conn, error) {
	if err := d.renew(); err != nil {
		return nil, err
	}
	conn, err := net.DialTimeout(network, address, attemptTimeout)
	if err != nil {
		return nil, err
	}
	return watchSocket(conn), nil
}

func (d *dialer) options() []nats.Option {
	c := d.config
	options := []nats.Option{
		nats.Name(c.Application),
		nats.CustomInboxPrefix(inboxPrefix(c.Application)),
		nats.SetCustomDialer(d),
		d.apply,
		nats.Timeout(attemptTimeout),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(int(patience / pingInterval)), // the socket notices silence much sooner
		// A write that a silent server does not take holds up every other call.
		nats.FlusherTimeout(attemptTimeout),
		nats.ReconnectOnFlusherError(),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond),
		// What the client buffered in an outage would overtake what the outage lost.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			d.failure.Store(&err)
			c.Logger.Warn("nats: connection lost", "error", err)
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { d.failure.Store(&err) }),
		nats.ReconnectHandler(func(*nats.Conn) { c.Logger.Info("nats: connection restored") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			level := slog.LevelError
			if forbidden(err) {
				level = slog.LevelDebug // the call that caused it reports it, or has another way
			}
			c.Logger.Log(context.Background(), level, "nats: client error", "error", err)
		}),
	}
	if c.TLS != nil {
		options = append(options, nats.Secure(c.TLS))
	} else if c.Server.Protocol == "tls" {
		options = append(options, nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12}))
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
