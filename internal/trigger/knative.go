package trigger

import (
	"cmp"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

const knativeVersion = "eventing.knative.dev/v1"

// manifest reads a Kubernetes object. Other kinds are passed over, since triggers are kept beside their brokers and services.
func (r *reader) manifest(n *source.Node) {
	switch kind := n.Get("kind").Str(); {
	case kind == "List" || kind == "TriggerList":
		for _, item := range r.list(n.Get("items"), "items", true) {
			r.manifest(item)
		}
	case kind != "Trigger":
	case n.Get("apiVersion").Str() != knativeVersion:
		r.found = true
		r.diags.Errorf(cmp.Or(n.Get("apiVersion"), n).Pos, "a Trigger's apiVersion must be %s", knativeVersion)
	default:
		r.found = true
		r.add(n, r.knative)
	}
}

func (r *reader) knative(n *source.Node) *Trigger {
	metadata, body := r.need(n, "a Trigger", "metadata"), r.need(n, "a Trigger", "spec")
	r.settings(body, "a Trigger's spec", "broker", "brokerRef", "filter", "filters", "subscriber", "delivery")
	t := &Trigger{Name: r.text(r.need(metadata, "metadata", "name"), "name"), Filter: &Filter{Pos: n.Pos}}
	name := cmp.Or(body.Get("brokerRef", "name").Str(), body.Get("broker").Str(), "default")
	if r.broker = cmp.Or(r.broker, name); name != r.broker {
		r.diags.Warnf(t.Name.Pos, "this trigger is of the broker %q and an earlier one of %q, yet both see all of the document's events", name, r.broker).
			Mend("give each broker a document and a trigger file of its own")
	}
	if filters := r.list(present(body.Get("filters")), "filters", true); len(filters) > 0 {
		t.Filter.Pos = filters[0].Pos
		for _, item := range filters {
			t.Filter.All = append(t.Filter.All, r.dialect(item, 1))
		}
		if m, ok := body.Member("filter"); ok && len(m.Value.Get("attributes").Entries()) > 0 {
			r.diags.Warnf(m.KeyPos, "filter is ignored beside filters, as it is in Knative").Mend("move its attributes into filters, under exact")
		}
	} else if filter := body.Get("filter"); filter != nil {
		t.Filter = r.attributes(filter)
	}
	namespace := metadata.Get("namespace").Str()
	t.Sink = r.destination(r.need(body, "a Trigger's spec", "subscriber"), "subscriber", namespace)
	r.knativeDelivery(t, present(body.Get("delivery")), namespace)
	return t
}

// present returns nil for null, which Kubernetes takes as absent.
func present(n *source.Node) *source.Node {
	if n.Is(source.Null) {
		return nil
	}
	return n
}

// attributes reads the older filter, in which an empty value matches any.
func (r *reader) attributes(n *source.Node) *Filter {
	f := &Filter{Pos: n.Pos}
	for _, m := range r.entries(r.settings(n, "a Trigger's filter", "attributes").Get("attributes"), "attributes") {
		if name := r.attributeName(m); m.Value.Kind >= source.Array || m.Value.Str() != "" {
			f.Attributes = append(f.Attributes, &Match{Name: name, Exact: []Text{r.text(m.Value, m.Key)}})
		} else if !slices.Contains([]string{"specversion", "id", "type", "source", "subject", "time", "datacontenttype", "dataschema"}, m.Key) {
			f.Attributes = append(f.Attributes, &Match{Name: name}) // an extension must still be present
		}
	}
	return f
}

// dialect reads an entry of filters.
func (r *reader) dialect(n *source.Node, depth int) *Filter {
	r.settings(n, "an entry of filters", "exact", "prefix", "suffix", "all", "any", "not", "cesql")
	if m, ok := n.Member("cesql"); ok {
		r.diags.Errorf(m.KeyPos, "cesql is not supported, since it cannot be checked against the document").
			Mend("write the expression with exact, prefix, suffix, all, any and not")
	} else if len(n.Members) > 1 {
		r.diags.Errorf(n.Members[1].KeyPos, "an entry of filters has one dialect, and this has %s already", n.Members[0].Key).Mend("give each an entry of its own")
	}
	return r.logic(n, depth, func(part *source.Node) *Filter { return r.dialect(part, depth+1) })
}

// destination reads a uri, a ref, or a ref and a uri that is relative to it.
func (r *reader) destination(n *source.Node, what, namespace string) *Sink {
	if n == nil {
		return nil
	}
	r.settings(n, what, "ref", "uri", "CACerts", "audience")
	for _, key := range []string{"CACerts", "audience"} {
		if m, ok := n.Member(key); ok {
			r.diags.Errorf(m.KeyPos, "%s is not supported", key).Mend("use a custom sink: a broker.Webhook whose Transport authenticates")
		}
	}
	s, ref := &Sink{Kind: Webhook, Target: r.text(present(n.Get("uri")), "uri")}, present(n.Get("ref"))
	if ref == nil {
		if r.checkURL(s.Target); s.Target.Value == "" {
			r.diags.Errorf(n.Pos, "%s needs uri or ref", what)
		}
		return s
	}
	r.settings(ref, "ref", "apiVersion", "group", "kind", "name", "namespace", "address")
	name, kind := r.text(r.need(ref, "ref", "name"), "name"), r.text(r.need(ref, "ref", "kind"), "kind")
	if strings.HasSuffix(kind.Value, "Channel") {
		return &Sink{Kind: Channel, Target: name}
	}
	if kind.Value != "Service" && kind.Value != "Route" && kind.Value != "" {
		r.diags.Errorf(kind.Pos, "only the cluster knows the address of a %s", kind.Value).Mend("give the address as uri, or refer to a Service or a Channel")
	}
	path, err := url.Parse(s.Target.Value)
	if err != nil || path.IsAbs() || path.Host != "" {
		r.diags.Errorf(s.Target.Pos, "beside ref, uri must be a path such as /events")
		return nil
	}
	namespace = cmp.Or(ref.Get("namespace").Str(), namespace, "${POD_NAMESPACE:-default}")
	s.Target = Text{name.Pos, "http://" + name.Value + "." + namespace + ".svc.cluster.local" + new(url.URL).ResolveReference(path).String()}
	r.checkURL(s.Target)
	return s
}

const (
	// maxBackoffSteps ends the list of waits, whose last one repeats; maxBackoff keeps doubling within bounds.
	maxBackoffSteps = 64
	maxBackoff      = 24 * time.Hour
)

func (r *reader) knativeDelivery(t *Trigger, n *source.Node, namespace string) {
	s := r.settings(n, "a Trigger's delivery", "deadLetterSink", "retry", "backoffPolicy", "backoffDelay", "timeout", "retryAfterMax", "format")
	if len(n.Entries()) == 0 {
		return // as in Knative, the broker's settings apply
	}
	t.Delivery.Pos, t.Delivery.MaxDeliver = n.Pos, 1
	if n.Get("retry").Str() != "0" {
		t.Delivery.MaxDeliver += s.Count("retry", math.MaxInt32-1)
	}
	linear := s.Choice("backoffPolicy", "linear", "exponential") == "linear"
	if delay, ok := r.period(n, "backoffDelay"); ok {
		for wait := delay; len(t.Delivery.Backoff) < min(t.Delivery.MaxDeliver-1, maxBackoffSteps); {
			t.Delivery.Backoff = append(t.Delivery.Backoff, wait)
			if linear {
				wait += delay
			} else {
				wait *= 2
			}
			if wait == 0 || wait > maxBackoff {
				break
			}
		}
	}
	t.DeadLetter = r.destination(present(n.Get("deadLetterSink")), "deadLetterSink", namespace)
	timeout, _ := r.period(n, "timeout")
	retryAfter, ok := r.period(n, "retryAfterMax")
	if ok && retryAfter == 0 {
		retryAfter = -1
	}
	structured := s.Choice("format", "binary", "json") == "json"
	for _, sink := range []*Sink{t.Sink, t.DeadLetter} {
		if sink != nil {
			sink.Timeout, sink.MaxRetryAfter, sink.Structured = timeout, retryAfter, structured
		}
	}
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
	r.diags.Errorf(n.Pos, "%s must be an ISO 8601 duration, not %s", key, spec.Describe(n)).Mend("write it as PT0.5S, PT30S or PT5M")
	return 0, false
}
