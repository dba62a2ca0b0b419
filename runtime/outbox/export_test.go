package outbox

import "time"

// LeaseFor shortens how long a dead relay keeps its shards, and with it the time between measurements.
func LeaseFor(d time.Duration) Option { return func(s *settings) { s.lease = d } }

// DriverOf returns the box's way to its database.
func DriverOf[Tx any](b *Box[Tx]) Driver[Tx] { return b.driver }
