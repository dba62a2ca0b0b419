// Package ir decides the API of a generated package: what it declares, and under which names.
//
// Package wire has decided how events travel, and packages types and foreign decide the types of schemas.
package ir

import (
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/internal/ir/wire"
)

// Package is everything that one generated package declares.
type Package struct {
	Name string
	Wire *wire.Document
	// Scope holds the package's names. What is generated beside the API claims its own here.
	Scope *naming.Scope
	// TypesOnly leaves out all but types, messages and the catalog.
	TypesOnly bool

	Servers  []*Server
	Channels []*Channel
	Messages []*Message
	// Events lists the aliases of [bus.Event], each once.
	Events  []*Event
	Replies []*Reply
	// Application and Mirror are nil for a side that is not generated.
	Application, Mirror *Side
	// Triggers is nil where there is no trigger file.
	Triggers *Triggers
	// Providers lists the import paths of those that Connect needs.
	Providers []string
	// WebSocket and HTTP say that the application can be such a server.
	WebSocket, HTTP bool
	// Bundle is the document as one JSON file, where it is to be embedded.
	Bundle []byte
}

// Server is the variable of a server.
type Server struct {
	*wire.Server
	Var string
}

// Channel is the variable of a channel, a *generated.ChannelOf.
type Channel struct {
	*wire.Channel
	Var string
	// Stem is the channel's part of other names.
	Stem string
	// Events has one entry for each of the channel's messages.
	Events []*Event
	// History names the function that reads its stored events. It is empty where there can be none.
	History string
	Filters []*Filter
}

// Filter is a function that narrows a subscription to one value of a parameter.
type Filter struct {
	Func, Param string
	// Type is nil where the value is given as the text that the address holds.
	Type *types.Type
}

// Message is the variable of a message, a *generated.MessageOf.
type Message struct {
	*wire.Message
	Var string
	// Stem is the message's part of other names.
	Stem string
	// WithKey and KeyOf name the functions that give and read an Avro key. They are empty where there is none.
	WithKey, KeyOf string
}

// Event is a message on a channel.
type Event struct {
	// Alias names the event's type. Channels with no parameters share one for each message.
	Alias   string
	Channel *Channel
	Message *Message
}

// Side is the API of the application, or that of the programs that talk to it.
type Side struct {
	Senders   []*Sender
	Receivers []*Receiver
}

// Sender is a method that publishes one message.
type Sender struct {
	Operation *wire.Operation
	// Also lists further operations that receive what a method of the mirror sends.
	Also   []*wire.Operation
	Event  *Event
	Method string
	// Batch names the method for many events. A request has none, and a Reply.
	Batch string
	Reply *Reply
	// BindingsVar names the option that gives the operation's bindings. It is empty where they are the message's usual ones.
	BindingsVar string
}

// Receiver is a function, or a method of the mirror, that subscribes to an operation's messages.
type Receiver struct {
	Operation *wire.Operation
	Channel   *Channel
	Func      string
	// Batch names the function that takes a batch handler. A request has none.
	Batch string
	// Var names its *bus.Operation.
	Var string
	// Interface is empty where there is one case, whose handler is a plain function.
	Interface string
	Cases     []*Case
	Reply     *Reply
}

// Case is a message that a receiver handles.
type Case struct {
	Event  *Event
	Method string
}

// Reply is the answer to an operation's requests. Both sides share it.
type Reply struct {
	*wire.Reply
	Operation *wire.Operation
	// Stem is that of the operation.
	Stem, Var string
	Channel   *Channel
	Choices   []*Choice
	// Result names the struct in which a caller gets one of several choices. With one choice it is empty.
	Result string
	// Answer names the type that a handler returns. It is empty where a payload says it all.
	Answer string
}

// Choice is a message that may answer a request.
type Choice struct {
	Event *Event
	// Func makes an Answer of it.
	Func string
}
