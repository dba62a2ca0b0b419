package engine

import (
	"errors"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func (j *Job) hasWaitingSender() bool {
	_, ok := j.Delivery.(provider.Refuser)
	return ok
}

// giveBack ends a job with no ack, and tells its sender why if that waits.
func (j *Job) giveBack(why provider.Refusal) {
	if refuser, ok := j.Delivery.(provider.Refuser); ok {
		refuser.Refuse(why)
	}
	j.step = step{kind: stepEnd}
}

// refusalOf records a failure, and returns what its sender is to hear of it.
func refusalOf(r *Result) provider.Refusal {
	if rejection := failure.RejectionOf(r.Err); rejection != nil {
		r.Event.Refused(r.Err)
		return provider.Refusal{Reason: rejection.Reason, Err: r.Event.Redact(r.Err)}
	}
	if failure.IsPermanent(r.Err) {
		r.Event.Refused(r.Err)
		return provider.Refusal{Reason: provider.ReasonPermanent}
	}
	if p, ok := errors.AsType[*failure.Postponed](r.Err); ok {
		r.Event.Postponed()
		return provider.Refusal{RetryAfter: p.Delay}
	}
	delay := failure.LeastDelay(r.Err)
	r.Event.Retried(r.Err, delay)
	return provider.Refusal{RetryAfter: delay}
}
