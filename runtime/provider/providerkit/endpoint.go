package providerkit

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// SetupTimeout bounds a handshake, so that a silent host does not stop the next try.
	SetupTimeout = 30 * time.Second
	// nextHostTimeout takes its place while there is a further host to try.
	nextHostTimeout = 8 * time.Second
)

// Endpoint says where and how to connect.
type Endpoint struct {
	// Timeout, if set, bounds the handshake with each host in place of the defaults.
	Timeout time.Duration

	hosts []string
	tls   *tls.Config
}

// NewEndpoint reads c. It uses TLS if secure is set or c has a TLS
// configuration, and gives a host with no port the matching one of the two.
func NewEndpoint(c provider.Config, secure bool, plainPort, tlsPort string) Endpoint {
	e := Endpoint{tls: c.TLS}
	if secure && e.tls == nil {
		e.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	port := plainPort
	if e.tls != nil {
		port = tlsPort
	}
	hosts := c.Hosts
	if len(hosts) == 0 {
		hosts = []string{c.URL.Host}
	}
	for _, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), port)
		}
		e.hosts = append(e.hosts, host)
	}
	return e
}

// Open connects to the first host on which handshake succeeds. The socket is
// closed under handshake when ctx ends, so handshake need not watch ctx.
func Open[S any](ctx context.Context, e Endpoint, handshake func(*Conn) (S, error)) (S, error) {
	var session S
	var errs []error
	for i := range e.hosts {
		err := e.open(ctx, i, func(c *Conn) (err error) {
			session, err = handshake(c)
			return err
		})
		if err == nil {
			return session, nil
		}
		errs = append(errs, err)
	}
	return session, errors.Join(errs...)
}

func (e Endpoint) open(ctx context.Context, host int, handshake func(*Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.timeout(host))
	defer cancel()
	dial := new(net.Dialer).DialContext
	if e.tls != nil {
		dial = (&tls.Dialer{Config: e.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", e.hosts[host])
	if err != nil {
		return err
	}
	c := newConn(socket)
	err = c.Within(ctx, func() error { return handshake(c) })
	if err != nil {
		c.Abort(err)
	}
	return err
}

func (e Endpoint) timeout(host int) time.Duration {
	switch {
	case e.Timeout > 0:
		return e.Timeout
	case host < len(e.hosts)-1:
		return nextHostTimeout
	}
	return SetupTimeout
}
