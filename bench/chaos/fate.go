package main

import "github.com/evgen-dev/evgen/runtime/provider"

// fate is what a consumer meets in an event. It travels in the payload.
type fate string

// An event with one of these fates must end up handled.
const (
	healthy           fate = ""
	failsOnce         fate = "failsOnce"  // in each process that meets it
	panicsOnce        fate = "panicsOnce" // likewise
	failsUntilFixed   fate = "failsUntilFixed"
	refusedUntilFixed fate = "refusedUntilFixed"
)

// An event with one of these fates is poison, and must end up as a dead letter.
const (
	malformed    fate = "malformed" // its body is not JSON
	invalid      fate = "invalid"   // it breaks the schema
	refused      fate = "refused"   // the handler returns a permanent error
	failsAlways  fate = "failsAlways"
	panicsAlways fate = "panicsAlways"
	kills        fate = "kills" // it takes the process down
)

// poisonReasons has what the dead letter of each kind of poison must say.
var poisonReasons = map[fate]provider.Reason{
	malformed:    provider.ReasonMalformed,
	invalid:      provider.ReasonInvalid,
	refused:      provider.ReasonPermanent,
	failsAlways:  provider.ReasonExhausted,
	panicsAlways: provider.ReasonExhausted,
	kills:        provider.ReasonCrashed,
}

func (f fate) isPoison() bool { return poisonReasons[f] != "" }
