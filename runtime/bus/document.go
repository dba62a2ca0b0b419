package bus

import (
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// Document is what the bus knows of an AsyncAPI document. A generated package has one, under this name.
// Its method Channels lists the channels.
type Document = model.Document

// Channel describes a channel: Spec has its name and address, and Messages what it carries.
// The generated variable ChannelOrders embeds one, so pass &orders.ChannelOrders.Channel.
type Channel = model.Channel

// Message is a message whose Go type is not known at compile time. It has these methods:
//
//	Name() string                        // its type on the wire
//	Info() *MessageInfo                  // the rest of its description
//	Decode(payload []byte) (any, error)  // validates, and returns the generated type
//	Encode(v any) ([]byte, error)        // validates that type, or a pointer to it
//	JSON(payload []byte) ([]byte, error) // an Avro or Protobuf payload as JSON
type Message = model.Message

// MessageInfo is the plain data of a message, such as its Name, Version, Entity, Action and ContentType.
type MessageInfo = model.MessageInfo

// Catalog lists the messages of a document. All returns them, and Lookup finds one by its name.
type Catalog = model.Catalog

// Operation describes a receiving operation: its Name, its Channel and its [Delivery].
type Operation = model.Operation

// Delivery says how a subscription consumes. It has a field for each setting that a
// document can give, and a [SubscribeOption] overrides each. Zero values mean the defaults.
type Delivery = model.Delivery

// Location is a place in a message, as $message.payload#/orderId is: the part that it is In, and the Path there.
type Location = model.Location

// The parts that a [Location] can be in.
const (
	InHeader  = model.InHeader
	InPayload = model.InPayload
)

// None is the payload, headers or parameters of a message that has none.
type None = model.None

// Wrapper puts the envelope in the body. Package envelope has the two that there are.
type Wrapper = model.Wrapper

// olderGeneratedCode_RunGoGenerateAgain puts its advice in a compile error.
type olderGeneratedCode_RunGoGenerateAgain struct{}

// SupportsVersion1 makes a package that an earlier evgen generated fail to compile with that advice.
//
// Deprecated: run go generate again.
var SupportsVersion1 olderGeneratedCode_RunGoGenerateAgain
