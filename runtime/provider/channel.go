package provider

import "time"

// Channel is a document's channel as a broker needs it. It is plain data, and
// zero values mean the provider's defaults.
type Channel struct {
	Name string
	// Address holds parameters as {name}. It is empty where it is known only at run time.
	Address string
	Params  []Param
	// Transient is set by `durable: false`, and on channels of requests or
	// replies. NATS then uses no stream.
	Transient bool
	// Flat says that the address has no levels, as the name of a queue has none.
	Flat bool

	Storage  Storage
	Bindings Bindings
}

// Param is a parameter of an address.
type Param struct {
	Name string
	// Enum lists its values, where the document does.
	Enum []string
	// Default fills the address when the caller gives no value.
	Default string
}

// Storage holds a channel's stream settings from x-evgen.
type Storage struct {
	Stream string
	// Retention is "limits", "interest" or "workqueue".
	Retention             string
	MaxAge                time.Duration
	MaxBytes, MaxMessages int64
	Replicas              int
}
