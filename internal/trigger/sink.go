package trigger

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/spec"
)

// sink returns nil where n is absent or names no sink.
func (r *reader) sink(n *source.Node) *Sink {
	if n == nil {
		return nil
	}
	r.settings(n, "a sink", string(Channel), string(Handler), string(Custom), string(Log), string(Webhook))
	if len(n.Members) != 1 {
		if n.Kind == source.Object || n.Kind == source.Null {
			r.diags.Errorf(n.Pos, "a sink is exactly one of channel, handler, custom, log and webhook").WithFix("give each sink a trigger of its own")
		}
		return nil
	}
	m := n.Members[0]
	s := &Sink{Kind: SinkKind(m.Key)}
	// long returns the sink's settings and sets its target, which the short form gives alone.
	long := func(target string, others ...string) spec.Settings {
		if m.Value.Kind != source.Object {
			s.Target = r.text(m.Value, m.Key)
			return r.settings(nil, "")
		}
		what := "a " + m.Key + " sink"
		if s.Kind != Log || m.Value.Get(target) != nil {
			s.Target = r.text(r.need(m.Value, what, target), target)
		}
		return r.settings(m.Value, what, append(others, target)...)
	}
	switch s.Kind {
	case Handler, Custom:
		s.Target = r.text(m.Value, m.Key)
	case Channel:
		for _, p := range r.entries(long("name", "params").Get("params"), "params") {
			s.Params = append(s.Params, r.param(p))
		}
	case Log:
		s.Target = Text{m.Value.Pos, "info"}
		s.Payload = long("level", "payload").Flag("payload")
		switch s.Target.Value {
		case "debug", "info", "warn", "error", "":
		default:
			r.diags.Errorf(s.Target.Pos, "unknown log level %q", s.Target.Value).Suggest(s.Target.Value, []string{"debug", "info", "warn", "error"})
		}
	case Webhook:
		r.webhook(s, long("url", "headers", "timeout", "maxRetryAfter", "structured"))
	default:
		return nil
	}
	return s
}

func (r *reader) param(m source.Member) *Param {
	p := &Param{Name: Text{m.KeyPos, m.Key}, Value: r.text(m.Value, m.Key)}
	if strings.HasPrefix(p.Value.Value, "$") {
		p.At = spec.ReadExpression(m.Value, r.diags)
	}
	return p
}

func (r *reader) webhook(s *Sink, settings spec.Settings) {
	s.Timeout = settings.Duration("timeout")
	s.MaxRetryAfter = settings.Duration("maxRetryAfter")
	s.Structured = settings.Flag("structured")
	r.checkURL(s.Target)
	for _, m := range r.entries(settings.Get("headers"), "headers") {
		value := r.text(m.Value, m.Key)
		r.checkVariables(value)
		if err := (broker.Webhook{URL: "http://host", Headers: map[string]string{m.Key: value.Value}}).Check(); err != nil {
			r.diags.Errorf(m.KeyPos, "%v", err)
		}
		if s.Headers == nil {
			s.Headers = map[string]string{}
		}
		s.Headers[m.Key] = value.Value
	}
}

// checkURL checks a webhook's URL, as far as it does not depend on the environment.
func (r *reader) checkURL(url Text) {
	r.checkVariables(url)
	if url.Value == "" || strings.Contains(url.Value, "${") {
		return
	}
	if err := (broker.Webhook{URL: url.Value}).Check(); err != nil {
		r.diags.Errorf(url.Pos, "%v", err).WithFix("write it in full, or take it from the environment as '${NAME}'")
	}
}

var bareVariable = regexp.MustCompile(`\$([A-Z][A-Z0-9_]+)\b`)

func (r *reader) checkVariables(t Text) {
	if m := bareVariable.FindStringSubmatch(t.Value); m != nil {
		r.diags.Warnf(t.Pos, "%s is sent as it is written", m[0]).WithFix("for the environment variable, write ${%s}", m[1])
	}
	if strings.Contains(broker.Variable.ReplaceAllString(t.Value, ""), "${") {
		r.diags.Errorf(t.Pos, "${ does not start an environment variable here").WithFix("write ${NAME} or ${NAME:-default}")
	}
}

// UsesEnv reports whether a webhook's URL or headers name an environment variable.
func (s *Sink) UsesEnv() bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Values(s.Headers)), s.Target.Value), broker.Variable.MatchString)
}
