package websocket

import (
	"context"
	"fmt"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// clientConn is one of a link's connections. Publishers write to it themselves, since
// handing each message to a goroutine and back would cost more than the write.
type clientConn struct {
	*socket
	conn *websocket.Conn
	out  *overflowConn
	// writing is a lock that is held for the length of a write, which bounds the overflow.
	writing chan struct{}
}

// Context implements [providerkit.Session].
func (c *clientConn) Context() context.Context { return c.life }

// write reports false, with no error, if the connection ended before it could take f.
func (c *clientConn) write(ctx context.Context, f frame) (sent bool, err error) {
	if err := c.lock(ctx); err != nil {
		return false, notReading(err)
	}
	defer func() { <-c.writing }()
	// An earlier publisher may have left with its message half written.
	if err := c.out.flush(ctx); err != nil {
		if ctx.Err() != nil {
			return false, notReading(err)
		}
		c.end(err)
	}
	if c.life.Err() != nil {
		return false, nil
	}
	err = c.conn.Write(context.Background(), f.kind, f.body)
	if err != nil {
		c.end(err)
	} else {
		err = c.out.flush(ctx)
	}
	if err != nil {
		return true, fmt.Errorf("websocket: %w", providerkit.Unknown(err))
	}
	return true, nil
}

func notReading(cause error) error {
	return fmt.Errorf("websocket: the server is not reading: %w", cause)
}

func (c *clientConn) lock(ctx context.Context) error {
	// Look before waiting: the bus's context starts a timer when it is first asked for Done.
	select {
	case c.writing <- struct{}{}:
		return nil
	default:
	}
	select {
	case c.writing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
