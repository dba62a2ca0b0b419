package engine

import "time"

// pace spaces out the starts of jobs, for a rate limit.
type pace struct {
	// next is when the next job may start.
	next time.Time
}

// paceSlack is how far the starts may catch up after a delay. Timers are too coarse to space out a high rate singly.
const paceSlack = 10 * time.Millisecond

func (e *Engine) paceAllows() bool {
	if e.Rate == 0 || !time.Now().Before(e.pace.next) {
		return true
	}
	e.wakeAt(e.pace.next)
	return false
}

func (e *Engine) paceSpend(jobs int) {
	if e.Rate == 0 || jobs == 0 {
		return
	}
	if earliest := time.Now().Add(-paceSlack); e.pace.next.Before(earliest) {
		e.pace.next = earliest
	}
	e.pace.next = e.pace.next.Add(time.Duration(float64(jobs) / e.Rate * float64(time.Second)))
}
