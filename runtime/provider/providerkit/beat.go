package providerkit

import "time"

// firstBeat is on the monotonic clock, so a change of the system's time moves no beat.
var firstBeat = time.Now()

// NextBeat returns the first time after t that is a whole number of periods from the start of the process.
//
// Waking costs an idle process more than its periodic work does. Subscriptions that
// wait for the same beat wake together, and their requests share a write to the socket.
func NextBeat(t time.Time, period time.Duration) time.Time {
	period = max(period, time.Millisecond)
	return firstBeat.Add(t.Sub(firstBeat).Truncate(period) + period)
}

// UntilBeat returns the wait for the next beat, which is at most period. See [NextBeat].
func UntilBeat(period time.Duration) time.Duration {
	now := time.Now()
	return NextBeat(now, period).Sub(now)
}
