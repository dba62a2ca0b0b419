package wire

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func httpOperation(op *spec.Operation) httpbinding.Operation {
	b := op.Bindings["http"]
	binding := httpbinding.Operation{Method: strings.ToUpper(text(b.Get("method"))), Query: requestFields(b.Get("query"))}
	if binding.Method == "POST" { //nolint:usestdlibvars // The generator links no net/http for one word.
		binding.Method = ""
	}
	for i, m := range op.Messages {
		headers := requestFields(m.Bindings["http"].Get("headers"))
		if i == 0 {
			binding.Headers = headers
		}
		binding.Headers = slices.DeleteFunc(binding.Headers, func(f provider.Field) bool {
			return !slices.ContainsFunc(headers, func(other provider.Field) bool { return reflect.DeepEqual(f, other) })
		})
	}
	if len(binding.Headers) == 0 {
		binding.Headers = nil
	}
	return binding
}

func httpMessage(m *Message) httpbinding.Message {
	b := m.Source.Bindings["http"]
	return httpbinding.Message{Headers: requestFields(b.Get("headers")), StatusCode: successCode(b.Get("statusCode"))}
}

// successCode returns zero for a status that is not 2xx.
func successCode(n *source.Node) int {
	code, err := strconv.Atoi(text(n))
	if err != nil || code/100 != 2 {
		return 0
	}
	return code
}

// bindHTTPChannels tells each channel on an HTTP server what its messages, and their replies, declare.
func (d *Document) bindHTTPChannels() {
	replies := map[*Channel][]*Message{}
	for _, op := range d.Operations {
		if op.Reply != nil {
			replies[op.Channel] = append(replies[op.Channel], op.Reply.Messages...)
		}
	}
	for _, c := range d.Channels {
		if slices.ContainsFunc(d.Servers, func(s *Server) bool { return s.Speaks("http") && s.serves(c) }) {
			c.Spec.Bindings = append(c.Spec.Bindings, stated(httpChannel(c, replies[c]))...)
		}
	}
}

func httpChannel(c *Channel, replies []*Message) httpbinding.Channel {
	var b httpbinding.Channel
	for _, m := range slices.Concat(c.Messages, replies) {
		b.OnlyThose = b.OnlyThose || m.Info.ClosedHeaders
		if m.Headers == nil {
			continue
		}
		for _, f := range m.Headers.Fields {
			if !slices.Contains(b.Headers, f.Name) {
				b.Headers = append(b.Headers, f.Name)
			}
		}
	}
	var contentTypes []string
	for _, m := range c.Messages {
		contentTypes = append(contentTypes, m.Info.ContentType)
		if len(c.Messages) > 1 {
			b.Events = append(b.Events, m.Info.Name)
		}
	}
	if unlabelled := b.OnlyThose || c.Envelope == spec.EnvelopeNone; unlabelled && len(slices.Compact(contentTypes)) == 1 {
		b.ContentType = contentTypes[0]
	}
	return b
}

// checkHTTP warns of each field of an HTTP binding that the provider does not honour.
func (d *Document) checkHTTP(diags *diag.List) {
	if !slices.ContainsFunc(d.Servers, func(s *Server) bool { return s.Speaks("http") }) {
		return
	}
	for _, op := range d.Operations {
		b := op.Source.Bindings["http"]
		warnOfOtherFields(diags, b, "an operation's http binding", "type", "method", "query")
		checkRequestSchema("an HTTP request", b.Get("query"), diags)
	}
	for _, m := range d.Messages {
		b := m.Source.Bindings["http"]
		warnOfOtherFields(diags, b, "a message's http binding", "headers", "statusCode")
		checkRequestSchema("an HTTP request", b.Get("headers"), diags)
		if code := b.Get("statusCode"); code != nil && successCode(code) == 0 {
			diags.Warnf(code.Pos, "a reply is a success, so this one is sent with 200").
				WithFix("give a 2xx status; to refuse a request, return an error from its handler")
		}
	}
}
