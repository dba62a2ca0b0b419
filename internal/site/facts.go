package site

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec"
)

// fact is a line of a list of settings. Its value is in Words, or literally in Code, or both.
type fact struct {
	Name, Code, Words string
	// URL is where the words lead, outside the site.
	URL string
}

type facts []fact

func (f *facts) code(name, value string) {
	if value != "" {
		*f = append(*f, fact{Name: name, Code: value})
	}
}

func (f *facts) words(name, value string) {
	if value != "" {
		*f = append(*f, fact{Name: name, Words: value})
	}
}

func (f *facts) reference(name string, r spec.Reference) {
	target := r.URL
	if !isExternal(target) {
		target = ""
	}
	if words := cmp.Or(r.Name, r.URL); words != "" {
		*f = append(*f, fact{Name: name, Words: words, URL: target})
	}
	if r.Email != "" {
		*f = append(*f, fact{Name: "Email", Words: r.Email, URL: "mailto:" + r.Email})
	}
}

func (f *facts) expression(name string, e *spec.Expression) {
	if e != nil {
		*f = append(*f, fact{Name: name, Code: strings.Join(e.Path, "."), Words: "in the " + map[spec.Part]string{spec.InHeader: "headers", spec.InPayload: "payload"}[e.In]})
	}
}

func (f *facts) bindings(b spec.Bindings) {
	for _, protocol := range slices.Sorted(maps.Keys(b)) {
		for _, m := range b[protocol].Entries() {
			if m.Key != "bindingVersion" {
				f.code(protocol+" "+m.Key, bindingValue(m.Value))
			}
		}
	}
}

func bindingValue(n *source.Node) string {
	const longest = 2000 // one binding may be shared by any number of pages
	text := n.Str()
	if !n.Is(source.String) {
		text = string(n.JSON())
	}
	return shorten(withoutLogin(text), longest)
}

var login = regexp.MustCompile(`://[^/\s"]*@`)

// withoutLogin takes users and passwords out of the URLs in a text, since a site gets published.
func withoutLogin(text string) string { return login.ReplaceAllString(text, "://") }

func nonZero[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// Facts describes the document.
func (a *applicationPage) Facts() facts {
	var f facts
	f.words("Version", a.Version)
	f.code("Id", a.ID)
	f.reference("Contact", a.Contact)
	f.reference("License", a.License)
	f.reference("See also", a.ExternalDocs)
	f.words("Tags", strings.Join(a.Tags, ", "))
	f.words("AsyncAPI", a.AsyncAPI)
	return f
}

func serverFacts(s *spec.Server) facts {
	var f facts
	f.code("URL", withoutLogin(cmp.Or(s.Scheme, s.Protocol)+"://"+s.Host+s.Pathname))
	f.words("Protocol", strings.TrimSpace(s.Protocol+" "+s.ProtocolVersion))
	for _, v := range s.Variables {
		words := excerpt(v.Description, 400)
		if len(v.Enum) > 0 {
			words += " One of: " + strings.Join(v.Enum, ", ") + "."
		}
		variable := fact{Name: "{" + v.Name + "}", Words: words}
		if !isSecretName.MatchString(v.Name) {
			variable.Code = v.Default
		}
		f = append(f, variable)
	}
	f.security(s.Security)
	f.bindings(s.Bindings)
	return f
}

var isSecretName = regexp.MustCompile(`(?i)pass|secret|token|key`)

func (f *facts) security(schemes []*spec.SecurityScheme) {
	for _, scheme := range schemes {
		code := strings.Join(strings.Fields(strings.Join([]string{scheme.Type, scheme.Scheme, scheme.In, scheme.Parameter}, " ")), " ")
		*f = append(*f, fact{Name: "Login", Code: code, Words: excerpt(scheme.Description, 400)})
	}
}

// Facts describes an operation.
func (e *endpoint) Facts() facts {
	if e.Request != nil {
		var f facts
		f.expression("Address", e.Operation.Source.Reply.Address)
		return f
	}
	f := deliveryFacts(e.Delivery())
	f.words("Tags", strings.Join(e.Operation.Source.Tags, ", "))
	f.security(e.Operation.Source.Security)
	f.bindings(e.Operation.Source.Bindings)
	return f
}

func deliveryFacts(d bus.Delivery) facts {
	var f facts
	f.code("Group", d.Group)
	f.words("Starts at", string(d.Start.Policy))
	f.words("Attempts", nonZero(d.MaxDeliver))
	f.words("Waits between attempts", strings.Trim(fmt.Sprint(d.Backoff), "[]"))
	f.words("Time for an attempt", nonZero(d.AckWait))
	f.words("Concurrency", nonZero(d.Concurrency))
	f.words("Events a second", nonZero(d.RateLimit))
	if d.Unordered {
		f.words("Order", "none")
	}
	if d.DiscardDeadLetters {
		f.words("Dead letters", "dropped")
	}
	return f
}

var envelopes = map[spec.Envelope]string{
	spec.EnvelopeCloudEvents: "CloudEvents, in headers where the transport has them",
	spec.EnvelopeStructured:  "CloudEvents, as a JSON object around the payload",
	spec.EnvelopeFlat:        "flat: a JSON object with the payload in a string",
	spec.EnvelopeNone:        "none",
}

// Facts describes a channel as one document does.
func (d *declaration) Facts() facts {
	var f facts
	f.code("Address", d.Address)
	if d.Address == "" {
		f.words("Address", "set at run time")
	}
	f.words("Envelope", envelopes[d.Ext.Envelope])
	var servers []string
	for _, s := range d.Servers {
		servers = append(servers, s.Name)
	}
	f.words("Servers", strings.Join(servers, ", "))
	f.code("Stream", d.Ext.Stream)
	f.words("Retention", string(d.Ext.Retention))
	f.words("Kept for", nonZero(d.Ext.MaxAge))
	if d.Ext.Durable != nil && !*d.Ext.Durable {
		f.words("Stored", "no")
	}
	f.words("Tags", strings.Join(d.Tags, ", "))
	f.bindings(d.Bindings)
	return f
}

// Facts describes a message.
func (m *messagePage) Facts() facts {
	var f facts
	f.code("Content type", m.Wire.Info.ContentType)
	if m.Foreign != nil {
		f.code("Schema format", m.Foreign.Format)
	}
	f.expression("Ordered by", m.Ext.Key)
	f.expression("Correlation id", m.CorrelationID)
	f.words("Category", m.Ext.Category)
	f.words("Tags", strings.Join(m.Tags, ", "))
	f.bindings(m.Bindings)
	return f
}
