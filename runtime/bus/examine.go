package bus

import (
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Examine unwraps, decrypts and identifies a message of a channel, such as a dead
// letter's, as a consumer would. It calls no handler and changes nothing in the
// broker. After an error the event holds as much as could be read.
func (b *Bus) Examine(c *Channel, m *provider.Message) (*RawEvent, error) {
	all := OnRaw(func(*MessageInfo) bool { return true }, func(context.Context, *RawEvent) error { return nil })
	r := b.newReader(c.template, "", []plan{{channel: c, handlers: []Handler{all}}})
	e := new(RawEvent)
	err := guard(func() error { return r.open(&provider.Incoming{Message: *m}, e) })
	if errors.Is(err, errSkip) && e.Message != nil {
		err = nil // it is a message of another channel at the same address
	}
	return e, err
}

// Check validates named values as a consumer would.
func (f *Fields[T]) Check(values provider.Headers) error { return f.decode(values, new(T)) }
