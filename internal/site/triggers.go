package site

import (
	"strings"

	"github.com/evgen-dev/evgen/internal/graph"
	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/trigger"
)

// triggerView is a trigger on its application's page.
type triggerView struct {
	Name, Anchor, Description string
	Watches, Messages         []link
	Filter                    []condition
	Sink                      rule
	// Facts has its group and what becomes of events that fail.
	Facts      []fact
	DeadLetter *rule
}

// condition is a test of a filter, with those that it combines.
type condition struct {
	Rule   rule
	Within []condition
}

func (s *site) addTriggers(a *applicationPage) {
	for _, r := range a.application.Routes {
		name := r.Source.Name.Value
		t := &triggerView{
			Name: name, Anchor: anchor("trigger", name), Description: r.Source.Description,
			Filter: conditionsOf(r.Source.Filter), Sink: s.describeSink(r.Sink), Facts: deliveryFacts(r.Delivery),
		}
		for _, w := range r.Watches {
			t.Watches = append(t.Watches, s.channels[w.Channel].link)
		}
		for _, m := range r.Messages() {
			t.Messages = append(t.Messages, s.messages[m].link)
		}
		if r.DeadLetter != nil {
			t.DeadLetter = new(s.describeSink(r.DeadLetter))
		}
		a.Triggers = append(a.Triggers, t)
	}
}

// describeSink leaves out a webhook's path and headers, which may hold secrets.
func (s *site) describeSink(sink *routing.Sink) rule {
	target := sink.Target.Value
	switch sink.Kind {
	case trigger.Channel:
		return rule{Words: "a copy goes to", See: s.channels[sink.Channel].link}
	case trigger.Webhook:
		if host := graph.WebhookName(target); host != "" {
			return rule{Words: "it is posted to a webhook at", Values: []string{host}}
		}
		return rule{Words: "it is posted to a webhook"}
	case trigger.Log:
		return rule{Words: "it is logged at the level", Values: []string{target}}
	}
	return rule{Words: "it goes to the handler", Values: []string{target}}
}

// conditionsOf puts a filter into words. All of the conditions must hold.
func conditionsOf(f *trigger.Filter) []condition {
	var tests rules
	for _, m := range f.Attributes {
		addMatch(&tests, m.Name.Value, m)
	}
	tests.addText("the address matches", f.Subject.Value)
	tests.addText("the address starts with", f.SubjectPrefix.Value)
	for _, m := range f.Headers {
		addMatch(&tests, "the header "+m.Name.Value, m)
	}
	for _, c := range f.Data {
		field := "the payload's " + strings.Join(c.Path, ".")
		tests.addIf(c.Absent, field+" is absent")
		tests.addIf(!c.Absent && c.In == nil && c.Min == nil && c.Max == nil, field+" is present")
		tests.addValues(field+isOneOf(len(c.In)), c.In...)
		tests.addValues(field+" is at least", c.Min)
		tests.addValues(field+" is at most", c.Max)
	}
	var all []condition
	for _, test := range tests {
		all = append(all, condition{Rule: test})
	}
	for _, part := range f.All {
		all = append(all, conditionsOf(part)...)
	}
	if len(f.Any) > 0 {
		choice := condition{Rule: rule{Words: "any of these holds:"}}
		for _, branch := range f.Any {
			choice.Within = append(choice.Within, asOne(conditionsOf(branch)))
		}
		all = append(all, choice)
	}
	if f.Not != nil {
		all = append(all, condition{rule{Words: "this does not hold:"}, []condition{asOne(conditionsOf(f.Not))}})
	}
	return all
}

func asOne(conditions []condition) condition {
	switch len(conditions) {
	case 0:
		return condition{Rule: rule{Words: "it is any event"}}
	case 1:
		return conditions[0]
	}
	return condition{rule{Words: "all of these hold:"}, conditions}
}

func addMatch(tests *rules, subject string, m *trigger.Match) {
	var exact []string
	for _, value := range m.Exact {
		exact = append(exact, value.Value)
	}
	if len(exact) > 0 {
		tests.add(subject+isOneOf(len(exact)), exact...)
	}
	tests.addText(subject+" starts with", m.Prefix.Value)
	tests.addText(subject+" ends with", m.Suffix.Value)
	tests.addIf(len(exact) == 0 && m.Prefix.Value == "" && m.Suffix.Value == "", subject+" is present")
}

func isOneOf(values int) string {
	if values == 1 {
		return " is"
	}
	return " is one of"
}
