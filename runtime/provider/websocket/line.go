package websocket

import (
	"context"
	"fmt"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// line is one of a link's connections. Publishers write to it themselves, since
// handing each message to a goroutine and back would cost more than the write.
type line struct {
	*socket
	conn  *websocket.Conn
	spill *spill
	// turn is held for the length of a write, which bounds what is spilled.
	turn chan struct{}
}

// write reports false, with no error, if the line ended before it could take f.
func (l *line) write(ctx context.Context, f frame) (sent bool, err error) {
	err = l.takeTurn(ctx)
	if err == nil {
		defer func() { <-l.turn }()
		// An earlier publisher may have left with its message half written.
		if err = l.spill.await(ctx); err != nil && ctx.Err() == nil {
			l.end(err)
			return false, nil
		}
	}
	if err != nil {
		return false, fmt.Errorf("websocket: the server is not reading: %w", err)
	}
	if l.life.Err() != nil {
		return false, nil
	}
	if err = l.conn.Write(context.Background(), f.kind, f.body); err != nil {
		l.end(err)
	} else if err = l.spill.await(ctx); err == nil {
		return true, nil
	}
	return true, fmt.Errorf("websocket: %w: %w", provider.ErrOutcomeUnknown, err)
}

func (l *line) takeTurn(ctx context.Context) error {
	// The bus's context starts a timer when it is first asked for Done.
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
