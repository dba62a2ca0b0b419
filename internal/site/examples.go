package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// example is a valid payload.
type example struct {
	Title, Summary string
	// Text is the payload as people read it. Where it is empty, Summary says why.
	Text   string
	IsJSON bool
}

// maxExample is the size in bytes of the largest example that is shown, unless the document wrote it.
const maxExample = 16 << 10

// addExamples gives each message of an application its examples, and what the first of them becomes on the wire.
func (s *site) addExamples(a *applicationPage, diags *diag.List) {
	doc := a.application.Document
	ready := live.New(doc, diags)
	if ready == nil {
		return
	}
	r := newDryRun(doc, ready)
	defer r.close()
	for _, m := range doc.Messages {
		page := s.messages[m]
		payload, headers, ok := page.findExamples()
		if !ok {
			continue
		}
		for _, c := range page.channels {
			e, err := sample.OfEvent(c, m).Example(payload, headers)
			if err != nil {
				page.Gaps = append(page.Gaps, fmt.Sprintf("There is no example for %s: %v.", s.channels[c].Text, err))
				continue
			}
			records := r.records(c, page, e)
			if len(records) == 0 {
				page.Gaps = append(page.Gaps, fmt.Sprintf("evgen does not speak the protocol of %s, so it cannot say what travels there.", s.channels[c].Text))
			}
			for _, record := range records {
				record.Channel = link{cmp.Or(c.Spec.Address, c.Spec.Name), s.channels[c].Path}
				page.Records = append(page.Records, record)
			}
		}
	}
}

// findExamples lists the document's examples that are valid, or else makes one. It returns the first, with its headers if it has some.
func (m *messagePage) findExamples() (first []byte, headers *source.Node, found bool) {
	payloads := sample.OfMessage(m.Wire)
	if payloads == nil {
		return first, headers, true
	}
	for i, e := range m.Examples {
		payload := e.Payload.JSON()
		if e.Payload == nil || payloads.Validate(payload) != nil {
			continue
		}
		m.addExample(example{Title: cmp.Or(e.Name, "Example "+strconv.Itoa(i+1)), Summary: e.Summary}, payload)
		if !found {
			found = true
			first = payload
			headers = e.Headers
		}
	}
	if found {
		return first, headers, true
	}
	origin := "Made from the schema."
	if len(m.Examples) > 0 {
		origin = "Made from the schema, since no example of the document has a valid payload."
	}
	if m.Wire.Form == spec.FormText || m.Wire.Form == spec.FormBytes {
		origin = "A stand-in: the body is passed on as it is, and no schema is applied to it."
	}
	first, found = payloads.Example()
	switch {
	case !found:
		m.Samples = []example{{Summary: "No value was found that the schema accepts. An example in the document would be shown here."}}
	case len(first) > maxExample:
		m.Samples = []example{{Summary: "A value made from this schema is too large to show. An example in the document would be shown here."}}
	default:
		m.addExample(example{Summary: origin}, first)
	}
	return first, nil, found
}

func (m *messagePage) addExample(e example, payload []byte) {
	text, isText := bodyText(m.Wire.Form, payload)
	e.IsJSON = !isText
	e.Text = text
	if e.IsJSON {
		e.Text = indented(payload)
	}
	m.Samples = append(m.Samples, e)
}

// bodyText returns the content of a sample that is a JSON string standing for a body of text or bytes.
func bodyText(form spec.Form, payload []byte) (text string, ok bool) {
	if form == spec.FormJSON || form == spec.FormForeign {
		return "", false
	}
	err := json.Unmarshal(payload, &text)
	return text, err == nil
}

// indented lays JSON out for people. It returns any other text as it is.
func indented(text []byte) string {
	var out bytes.Buffer
	if err := json.Indent(&out, text, "", "  "); err != nil {
		return string(text)
	}
	return out.String()
}
