package waitlist

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const tokenMagic = "evgen-release/1\n"

// Token tells the instance that holds a shard that one of its lines can move. It
// travels as a replay, and stays unacked until the lines have moved, so the work
// passes to the next instance if this one dies.
type Token struct {
	// Letter is the id of the dead letter that no longer blocks Line. Both may be empty.
	Line, Letter string
}

// SendToken sends a token to the consumer and shard of owner.
func SendToken(ctx context.Context, store provider.DeadLetterStore, c *provider.Channel, owner provider.DeadLetter, t Token) error {
	return store.Replay(ctx, c, &provider.DeadLetter{
		ID: providerkit.Digest(rand.Text()), Channel: owner.Channel, Subscription: owner.Subscription, Group: owner.Group, Place: owner.Place,
		Message: provider.Message{Address: owner.Message.Address, Body: []byte(tokenMagic + t.Line + "\n" + t.Letter)},
	})
}

// ReadToken returns the token that in is, if it is one.
func ReadToken(in *provider.Incoming) (Token, bool) {
	if !in.Replay {
		return Token{}, false
	}
	rest, ok := bytes.CutPrefix(in.Body, []byte(tokenMagic))
	if !ok {
		return Token{}, false
	}
	line, letter, _ := strings.Cut(string(rest), "\n")
	return Token{line, letter}, true
}

// Release lets the line behind a dead letter move. With replay set, the letter's
// event is handled first. The caller then deletes the letter.
func Release(ctx context.Context, store provider.DeadLetterStore, c *provider.Channel, l *provider.DeadLetter, replay bool) error {
	if replay {
		record, err := NewReplay(l)
		if err != nil {
			return err
		}
		if err := store.PutDeadLetter(ctx, c, record); err != nil {
			return err
		}
	}
	return SendToken(ctx, store, c, *l, Token{Line: l.Place.Line, Letter: l.ID})
}
