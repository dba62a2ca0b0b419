package trigger

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

const (
	// maxBackoffSteps ends the list of waits, whose last one repeats; maxBackoff keeps doubling within bounds.
	maxBackoffSteps = 64
	maxBackoff      = 24 * time.Hour
	// off is the value of a webhook's duration that turns its feature off.
	off time.Duration = -1
)

// deliverySpec is the delivery of a Knative Trigger or Broker. The zero value stands for none.
type deliverySpec struct {
	retries                spec.Delivery
	deadLetter             *Sink
	timeout, maxRetryAfter time.Duration
	structured             bool
}

// knativeBroker is a Broker manifest. Its triggers inherit its delivery unless they have one.
type knativeBroker struct {
	name, namespace string
	delivery        deliverySpec
}

// readBrokers notes the Brokers in a document. It runs before any Trigger is read, since they come in any order.
func (r *reader) readBrokers(document *source.Node) {
	for _, item := range document.Get("items").Elements() {
		r.readBrokers(item)
	}
	if document.Get("kind").Str() != "Broker" || document.Get("apiVersion").Str() != knativeVersion {
		return
	}
	b := knativeBroker{name: document.Get("metadata", "name").Str(), namespace: document.Get("metadata", "namespace").Str()}
	if delivery := present(document.Get("spec", "delivery")); delivery != nil {
		b.delivery = r.deliverySpec(delivery, "a Broker's delivery", b.namespace)
	}
	r.brokers = append(r.brokers, b)
}

// brokerDelivery returns the delivery of the named Broker, if the file has it. A
// manifest with no namespace gets one when it is applied, so it may be in any.
func (r *reader) brokerDelivery(name, namespace string) deliverySpec {
	var found deliverySpec
	for _, b := range r.brokers {
		switch {
		case b.name != name:
		case b.namespace == namespace:
			return b.delivery
		case b.namespace == "" || namespace == "":
			found = b.delivery
		}
	}
	return found
}

func (r *reader) deliverySpec(n *source.Node, what, namespace string) deliverySpec {
	s := r.settings(n, what, "deadLetterSink", "retry", "backoffPolicy", "backoffDelay", "timeout", "retryAfterMax", "format")
	d := deliverySpec{retries: spec.Delivery{Pos: n.Pos, MaxDeliver: 1}}
	if n.Get("retry").Str() != "0" {
		d.retries.MaxDeliver += s.Count("retry", math.MaxInt32-1)
	}
	linear := s.Choice("backoffPolicy", "linear", "exponential") == "linear"
	if delay, ok := r.period(n, "backoffDelay"); ok {
		d.retries.Backoff = backoff(delay, linear, d.retries.MaxDeliver-1)
	}
	d.deadLetter = r.destination(present(n.Get("deadLetterSink")), "deadLetterSink", namespace)
	d.timeout, _ = r.period(n, "timeout")
	if limit, ok := r.period(n, "retryAfterMax"); ok {
		d.maxRetryAfter = zeroIsOff(limit)
	}
	d.structured = s.Choice("format", "binary", "json") == "json"
	return d
}

func (d deliverySpec) applyTo(t *Trigger) {
	t.Delivery = d.retries
	if d.deadLetter != nil {
		t.DeadLetter = new(*d.deadLetter)
	}
	for _, sink := range []*Sink{t.Sink, t.DeadLetter} {
		if sink == nil {
			continue
		}
		// Knative bounds a request only where a timeout is given.
		sink.Timeout = zeroIsOff(d.timeout)
		sink.MaxRetryAfter = d.maxRetryAfter
		sink.Structured = d.structured
	}
}

func zeroIsOff(d time.Duration) time.Duration {
	if d == 0 {
		return off
	}
	return d
}

// backoff lists the waits before each retry.
func backoff(delay time.Duration, linear bool, retries int) []time.Duration {
	var waits []time.Duration
	wait := delay
	for range min(retries, maxBackoffSteps) {
		waits = append(waits, wait)
		if linear {
			wait += delay
		} else {
			wait *= 2
		}
		if wait == 0 || wait > maxBackoff {
			break
		}
	}
	return waits
}

var periodForm = regexp.MustCompile(`^P(?:(\d{1,3})W)?(?:(\d{1,4})D)?(?:T((?:[\d.,]+H)?(?:[\d.,]+M)?(?:[\d.,]+S)?))?$`)

// period reads an ISO 8601 duration.
func (r *reader) period(owner *source.Node, key string) (time.Duration, bool) {
	n := owner.Get(key)
	if n == nil {
		return 0, false
	}
	if m := periodForm.FindStringSubmatch(n.Text); m != nil && strings.ContainsAny(n.Text, "WDHMS") {
		weeks, _ := strconv.Atoi(m[1])
		days, _ := strconv.Atoi(m[2])
		rest, err := time.ParseDuration("0s" + strings.ReplaceAll(strings.ToLower(m[3]), ",", "."))
		if total := time.Duration(7*weeks+days)*24*time.Hour + rest; err == nil && total >= 0 {
			return total, true
		}
	}
	r.diags.Errorf(n.Pos, "%s must be an ISO 8601 duration, not %s", key, spec.Describe(n)).WithFix("write it as PT0.5S, PT30S or PT5M")
	return 0, false
}
