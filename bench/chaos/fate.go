package main

import "strconv"

// Events are numbered in publish order, and the number says all about one. So
// the publisher, the consumers and the judge agree without sharing any state.

const keys = 1000

func keyOf(number int) string { return "key-" + strconv.Itoa(number%keys) }

// fate is what a consumer meets in an event.
type fate int

const (
	sound       fate = iota
	failsOnce        // in each process that meets it
	panicsOnce       // likewise
	malformed        // its body is not JSON
	invalid          // it breaks the schema
	refused          // the handler returns a permanent error
	failsAlways      // these two use up their attempts
	panicsAlways
	kills // it takes the process down
)

func fateOf(number int) fate {
	// The divisors are primes, so that every key gets its share.
	switch early := number < 2*keys; { // the default attempts take 30 seconds
	case *killer && number == keys/2:
		return kills
	case early && number%401 == 7:
		return failsAlways
	case early && number%409 == 11:
		return panicsAlways
	case number%1009 == 13:
		return malformed
	case number%1013 == 17:
		return invalid
	case number%1019 == 19:
		return refused
	case number%101 == 23:
		return failsOnce
	case number%499 == 29:
		return panicsOnce
	}
	return sound
}

// reason is what the event's dead letter must say, or "" for a healthy event.
func (f fate) reason() string {
	return [...]string{
		malformed: "malformed", invalid: "invalid", refused: "permanent", failsAlways: "exhausted", panicsAlways: "exhausted",
		kills: "crashed",
	}[f]
}
