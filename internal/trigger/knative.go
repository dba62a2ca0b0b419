package trigger

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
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
	metadata := r.need(n, "a Trigger", "metadata")
	body := r.need(n, "a Trigger", "spec")
	r.settings(body, "a Trigger's spec", "broker", "brokerRef", "filter", "filters", "subscriber", "delivery")
	t := &Trigger{Name: r.text(r.need(metadata, "metadata", "name"), "name"), Filter: &Filter{Pos: n.Pos}}
	name := cmp.Or(body.Get("brokerRef", "name").Str(), body.Get("broker").Str(), "default")
	r.broker = cmp.Or(r.broker, name)
	if name != r.broker {
		r.diags.Warnf(t.Name.Pos, "this trigger is of the broker %q and an earlier one of %q, yet both see all of the document's events", name, r.broker).
			WithFix("give each broker a document and a trigger file of its own")
	}
	if filters := r.list(present(body.Get("filters")), "filters", true); len(filters) > 0 {
		t.Filter.Pos = filters[0].Pos
		for _, item := range filters {
			t.Filter.All = append(t.Filter.All, r.dialect(item, 1))
		}
		if m, ok := body.Member("filter"); ok && len(m.Value.Get("attributes").Entries()) > 0 {
			r.diags.Warnf(m.KeyPos, "filter is ignored beside filters, as it is in Knative").WithFix("move its attributes into filters, under exact")
		}
	} else if filter := body.Get("filter"); filter != nil {
		t.Filter = r.attributes(filter)
	}
	r.resolveAliases(t.Filter)
	namespace := metadata.Get("namespace").Str()
	t.Sink = r.destination(r.need(body, "a Trigger's spec", "subscriber"), "subscriber", namespace)
	// As in Knative, a trigger's own delivery replaces the whole of its broker's.
	if own := present(body.Get("delivery")); own != nil {
		r.deliverySpec(own, "a Trigger's delivery", namespace).applyTo(t)
	} else {
		r.brokerDelivery(name, cmp.Or(body.Get("brokerRef", "namespace").Str(), namespace)).applyTo(t)
	}
	return t
}

// present returns nil for null, which Kubernetes takes as absent.
func present(n *source.Node) *source.Node {
	if n.Is(source.Null) {
		return nil
	}
	return n
}

// alwaysSet lists the attributes that every event has by the time that a subscriber gets it.
var alwaysSet = []string{"specversion", "id", "type", "source", "subject", "time", "datacontenttype", "datamediatype"}

// attributes reads the older filter, in which "" matches any value but an empty or absent one.
func (r *reader) attributes(n *source.Node) *Filter {
	f := &Filter{Pos: n.Pos}
	for _, m := range r.entries(r.settings(n, "a Trigger's filter", "attributes").Get("attributes"), "attributes") {
		name := r.attributeName(m)
		switch {
		case m.Value.Kind >= source.Array || m.Value.Str() != "":
			f.add(&Match{Name: name, Exact: []Text{r.text(m.Value, m.Key)}})
		case !slices.Contains(alwaysSet, m.Key):
			f.add(&Match{Name: name})
			f.All = append(f.All, &Filter{Pos: name.Pos, Not: filterOf(&Match{Name: name, Exact: []Text{{Pos: m.Value.Pos}}})})
		}
	}
	return f
}

// add makes f test m too. An alias gets a filter of its own, since the attribute may be there under its real name.
func (f *Filter) add(m *Match) {
	if m.Name.Value == "schemaurl" {
		f.All = append(f.All, filterOf(m))
	} else {
		f.Attributes = append(f.Attributes, m)
	}
}

func filterOf(m *Match) *Filter { return &Filter{Pos: m.Name.Pos, Attributes: []*Match{m}} }

// resolveAliases handles the names from older versions of CloudEvents that Knative still reads.
func (r *reader) resolveAliases(f *Filter) {
	if f == nil {
		return
	}
	for _, m := range f.Attributes {
		switch m.Name.Value {
		case "schemaurl":
			m.Name.Value = "dataschema"
		case "datamediatype":
			r.diags.Warnf(m.Name.Pos, "datamediatype is taken for an extension attribute, and not for the content type").WithFix("test datacontenttype")
		}
	}
	for _, part := range slices.Concat(f.All, f.Any, []*Filter{f.Not}) {
		r.resolveAliases(part)
	}
}

// dialect reads an entry of filters.
func (r *reader) dialect(n *source.Node, depth int) *Filter {
	r.settings(n, "an entry of filters", "exact", "prefix", "suffix", "all", "any", "not", "cesql")
	if m, ok := n.Member("cesql"); ok {
		r.diags.Errorf(m.KeyPos, "cesql is not supported, since it cannot be checked against the document").
			WithFix("write the expression with exact, prefix, suffix, all, any and not")
	} else if len(n.Members) > 1 {
		r.diags.Errorf(n.Members[1].KeyPos, "an entry of filters has one dialect, and this has %s already", n.Members[0].Key).WithFix("give each an entry of its own")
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
			r.diags.Errorf(m.KeyPos, "%s is not supported", key).WithFix("use a custom sink: a broker.Webhook whose Transport authenticates")
		}
	}
	s := &Sink{Kind: Webhook, Target: r.text(present(n.Get("uri")), "uri")}
	ref := present(n.Get("ref"))
	if ref == nil {
		r.checkURL(s.Target)
		if s.Target.Value == "" {
			r.diags.Errorf(n.Pos, "%s needs uri or ref", what)
		}
		return s
	}
	r.settings(ref, "ref", "apiVersion", "group", "kind", "name", "namespace", "address")
	name := r.text(r.need(ref, "ref", "name"), "name")
	kind := r.text(r.need(ref, "ref", "kind"), "kind")
	if strings.HasSuffix(kind.Value, "Channel") {
		return &Sink{Kind: Channel, Target: name}
	}
	if kind.Value != "Service" && kind.Value != "Route" && kind.Value != "" {
		r.diags.Errorf(kind.Pos, "only the cluster knows the address of a %s", kind.Value).WithFix("give the address as uri, or refer to a Service or a Channel")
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
