package provider

// Monitor hears how a consumer is doing, so that one which cannot work does not
// look healthy. Its methods do not block, and do nothing on a nil Monitor.
type Monitor func(Status)

// Status is one report to a [Monitor].
type Status struct {
	Kind StatusKind
	// Part names what is failing or works again, in an operator's words: "connection", "commit".
	Part string
	Err  error
	// Count is the number of messages that were missed.
	Count uint64
}

// StatusKind says which method of [Monitor] made a report.
type StatusKind uint8

// The kinds of report.
const (
	StatusWorking StatusKind = iota
	StatusFailing
	StatusFailed
	StatusMissed
)

// Failing reports that a part of the consumer does not work, and that the
// provider keeps trying. The bus's health check fails with err until
// [Monitor.Working] is called for that part. The bus also logs a failure that
// lasts, so the provider need not. A rebalance and standing by are no failures.
func (m Monitor) Failing(part string, err error) {
	m.report(Status{Kind: StatusFailing, Part: part, Err: err})
}

// Working reports that a part works. It is cheap to call after every success.
func (m Monitor) Working(part string) {
	m.report(Status{Kind: StatusWorking, Part: part})
}

// Failed reports that the consumer has ended, and that no retry would help. The
// bus's Run returns err. The bus still closes the consumer.
func (m Monitor) Failed(err error) {
	m.report(Status{Kind: StatusFailed, Err: err})
}

// Missed reports messages that the broker dropped before the group had read
// them. cause says where and why. The bus logs and counts them.
func (m Monitor) Missed(count uint64, cause error) {
	m.report(Status{Kind: StatusMissed, Count: count, Err: cause})
}

func (m Monitor) report(s Status) {
	if m != nil {
		m(s)
	}
}
