// Package spec turns AsyncAPI 2.x and 3.x files into one model that no longer shows which version it came from.
//
// References are resolved and traits applied. Whatever is defined once is one pointer, however often it is used.
// Slices keep the document's order, and everything knows its place in its file.
package spec

import (
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Document describes one application.
type Document struct {
	Pos diag.Pos
	// AsyncAPI is the version of the specification that the file declares, such as "3.0.0".
	AsyncAPI string
	// ID is the application's identifier. It may be empty.
	ID                          string
	Title, Version, Description string
	Tags                        []string
	// Contact, License and ExternalDocs are zero where the document has none.
	Contact, License, ExternalDocs Reference
	// Envelope is the document's x-evgen.envelope, or EnvelopeCloudEvents.
	Envelope Envelope

	Servers    []*Server
	Channels   []*Channel
	Operations []*Operation
	// Messages lists every message once: those of the channels, then the other ones under components.
	Messages []*Message
	// Schemas lists the JSON schemas under components.schemas, whether or not a message uses them.
	Schemas []*Schema
	// AvroSchemas lists the Avro schemas whose named types any other may use: those of messages, those under
	// components.schemas, and the lists that a reference picks a schema from. References are replaced by their targets.
	AvroSchemas []*source.Node
}

// Reference names something outside the document. Any of its fields may be empty.
type Reference struct{ Name, URL, Email string }

// Bindings holds an object's bindings by protocol ("kafka", "amqp"), with references replaced by their targets.
// Look into one with Get, which accepts a missing binding: ch.Bindings["kafka"].Get("topic").Str().
type Bindings map[string]*source.Node

// Server is a broker or an endpoint.
type Server struct {
	Pos                  diag.Pos
	Name                 string
	Summary, Description string
	// Protocol is in lower case, such as "nats" or "kafka-secure".
	Protocol, ProtocolVersion string
	// Scheme is the scheme that a 2.x url or a 3.x host was written with, if any.
	Scheme string
	// Host has the port, if there is one. Host and Pathname may hold {variables}.
	Host, Pathname string
	Variables      []*ServerVariable
	// Security lists the schemes that the server accepts.
	Security []*SecurityScheme
	Tags     []string
	Bindings Bindings
}

// ServerVariable is a {name} in a server's host or path.
type ServerVariable struct {
	Pos               diag.Pos
	Name, Description string
	Default           string
	HasDefault        bool
	Enum              []string
}

// SecurityScheme is a way to authenticate.
type SecurityScheme struct {
	Pos diag.Pos
	// Name is the key under components.securitySchemes, or the type of a scheme that is written in place.
	Name, Description string
	// Type is as the specification spells it: userPassword, apiKey, X509, httpApiKey, http, oauth2, plain,
	// scramSha256, scramSha512 and so on.
	Type string
	// In says where a key goes: user or password (apiKey); query, header or cookie (httpApiKey).
	In string
	// Parameter names the header, query parameter or cookie of an httpApiKey.
	Parameter string
	// Scheme is the HTTP authorization scheme, such as "bearer".
	Scheme string
}

// Channel is an address and the messages that travel on it.
type Channel struct {
	Pos diag.Pos
	// Name is the channel's key, which in 2.x is its address.
	Name                        string
	Title, Summary, Description string
	// Address may hold {parameters}. It is empty, and Dynamic is set, where it is unknown until run time.
	Address    string
	AddressPos diag.Pos
	Dynamic    bool
	// Parameters has one entry for each distinct {name} in Address, in that order, declared or not.
	Parameters []*Parameter
	Messages   []*Message
	// Servers are those that the channel is limited to. None means all.
	Servers  []*Server
	Tags     []string
	Bindings Bindings
	Ext      ChannelExt
}

// Parameter is a {name} in a channel's address.
type Parameter struct {
	Pos               diag.Pos
	Name, Description string
	// Schema is never nil. In 3.x it is a string with the parameter's enum and default.
	Schema *Schema
	// Location says where in a message the value is found. It may be nil.
	Location *Expression
}

// Action is what the application does. A 2.x publish is Receive and a 2.x subscribe is Send.
type Action string

// The actions.
const (
	Send    Action = "send"
	Receive Action = "receive"
)

// Operation is the application sending to a channel or receiving from it.
type Operation struct {
	Pos diag.Pos
	// Name is the 3.x key or the 2.x operationId. It is distinct within the document.
	Name string
	// Unnamed marks a 2.x operation with no operationId, whose Name is its action, a space and its channel's name.
	Unnamed                     bool
	GoName                      string
	Title, Summary, Description string
	Action                      Action
	Channel                     *Channel
	// Messages are those that the operation lists, or else all of the channel's. There may be none.
	Messages []*Message
	Reply    *Reply
	Security []*SecurityScheme
	Tags     []string
	Bindings Bindings
	// Delivery is the x-evgen of a receiving operation.
	Delivery Delivery
}

// Reply is the answer to an operation's message.
type Reply struct {
	Pos diag.Pos
	// Channel is nil if the reply names none.
	Channel *Channel
	// Address says where in the request the reply's address is found. It is nil if the channel's address is used.
	Address *Expression
	// Messages are those that the reply lists, or else all of its channel's.
	Messages []*Message
}
