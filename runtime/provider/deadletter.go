package provider

import (
	"context"
	"iter"
	"time"
)

// DeadLetter is a message that a group gave up on.
type DeadLetter struct {
	// ID is hexadecimal, and the same each time that one delivery is dead-lettered.
	ID string
	// Channel is the channel's name; Subscription is [Subscription.Address] as
	// text. With Group, the latter identifies the consumer that failed.
	Channel, Subscription, Group string
	// EventID and Type come from the envelope, where there was one.
	EventID, Type string
	// Message is the original, as it was received.
	Message  Message
	Position Position
	Reason   Reason
	// Error is the last failure's text, cut to a bounded length.
	Error    string
	Attempts int

	PublishedAt, FirstFailedAt, DeadAt time.Time

	// Place is zero unless later events of the key wait behind the letter.
	Place Place

	// Locator is for the store that listed the letter, which may note in it where
	// the letter is, to delete it without a search. It is not stored.
	Locator any `json:"-"`
}

// Place is a position in a line: the events of one key that a group has set aside, in their order.
type Place struct {
	// Line stands for the group's position and the key. It does not reveal the key.
	Line string
	// Shard is the [Incoming.Shard] of the key's events.
	Shard  string
	Number int64
}

// Reason says why a message is a dead letter.
type Reason string

// The reasons. Only ReasonExhausted and ReasonCrashed follow retries.
const (
	ReasonMalformed     Reason = "malformed"     // its body or envelope cannot be read
	ReasonInvalid       Reason = "invalid"       // it breaks its schema
	ReasonUnknown       Reason = "unknown"       // no message or version of the channel fits
	ReasonAmbiguous     Reason = "ambiguous"     // several fit
	ReasonUndecryptable Reason = "undecryptable" // it is not the ciphertext that was due
	ReasonPermanent     Reason = "permanent"     // the handler refused it for good
	ReasonExhausted     Reason = "exhausted"     // every attempt failed
	ReasonCrashed       Reason = "crashed"       // the process died each time it was tried alone
	// ReasonWaiting marks a record that is no dead letter. The bus keeps a line's
	// events in such records, and a store treats them as it does letters.
	ReasonWaiting Reason = "waiting"
)

// DeadLetterQuery selects dead letters. Empty fields match all.
type DeadLetterQuery struct {
	// Channels limits the query to the letters of these channels, by name and
	// address. The bus always sets it, so a store may keep letters by channel.
	Channels  []*Channel
	Group, ID string
	Reason    Reason
}

// DeadLetterStore is a provider that keeps dead letters, with no expiry.
type DeadLetterStore interface {
	// PutDeadLetter returns nil once the letter is as durable as the original,
	// also where that was at the broker's size limit. A letter with the ID of a
	// stored one is listed once. Where a transient channel has no place for
	// letters, this and Replay wrap [ErrUnsupported], and the bus keeps them.
	PutDeadLetter(ctx context.Context, c *Channel, l *DeadLetter) error
	// DeadLetters yields the letters stored at the time of the call that q
	// matches, oldest first within a channel, in bounded memory. The caller may
	// replay and delete while it iterates.
	DeadLetters(ctx context.Context, q DeadLetterQuery) iter.Seq2[*DeadLetter, error]
	// Replay durably queues the letter's message for the consumer that failed,
	// running or not, and for no other. It arrives with its original address,
	// and with [Incoming.Replay] set. The letter stays stored.
	//
	// If the letter has a [Place], the message must reach the instance that holds
	// the place's shard, with that [Incoming.Shard] and under that shard's lease,
	// whichever instance holds it by then. The bus sends only small signals so.
	Replay(ctx context.Context, c *Channel, l *DeadLetter) error
	// DeleteDeadLetter removes a letter. One that is gone already is no error.
	DeleteDeadLetter(ctx context.Context, c *Channel, l *DeadLetter) error
}

// BatchReplayer is a [DeadLetterStore] that can pipeline replays.
type BatchReplayer interface {
	// ReplayBatch is Replay for each letter, with its result at the same index. The letters
	// of one group are queued in the order given, unless some fail. None has a [Place].
	ReplayBatch(ctx context.Context, c *Channel, letters []*DeadLetter) []error
}

// LetterCounter is a [DeadLetterStore] whose listings need more than the right to read.
type LetterCounter interface {
	// CountLetters counts a group's records, those of waiting events included, without reading them.
	CountLetters(ctx context.Context, c *Channel, group string) (uint64, error)
}

// Matches reports whether q selects l.
func (q DeadLetterQuery) Matches(l *DeadLetter) bool {
	return (len(q.Channels) == 0 || q.Channel(l) != nil) &&
		(q.Group == "" || q.Group == l.Group) &&
		(q.ID == "" || q.ID == l.ID) &&
		(q.Reason == "" || q.Reason == l.Reason)
}

// Channel returns the one of q's channels that l came from, or nil. The address
// decides, since two documents may name one channel differently; the name picks
// among channels that share an address.
func (q DeadLetterQuery) Channel(l *DeadLetter) *Channel {
	var found *Channel
	for _, c := range q.Channels {
		_, fits := c.Template().Match(nil, l.Subscription)
		if c.Name == l.Channel && (fits || c.Address == "") {
			return c
		}
		if fits && found == nil {
			found = c
		}
	}
	return found
}
