package wire

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// warnOfOtherFields warns of each field of a binding that is not among the known ones.
func warnOfOtherFields(diags *diag.List, binding *source.Node, what string, known ...string) {
	for _, m := range binding.Entries() {
		if m.Key != "bindingVersion" && !strings.HasPrefix(m.Key, "x-") && !slices.Contains(known, m.Key) {
			diags.Warnf(m.KeyPos, "%s has no effect in %s", m.Key, what).WithFix("remove it").Suggest(m.Key, known)
		}
	}
}

// speaksMQTT3 reports whether the server is one of MQTT 3.1.1.
func (s *Server) speaksMQTT3() bool {
	version := strings.TrimPrefix(s.Spec.ProtocolVersion, "v")
	return s.Speaks("mqtt") && (strings.HasPrefix(version, "3") || version == "4")
}

// warnOfMQTT5Fields is for a binding that is used on a server of MQTT 3.1.1.
func warnOfMQTT5Fields(diags *diag.List, binding *source.Node, keys ...string) {
	for _, key := range keys {
		if m, ok := binding.Member(key); ok {
			diags.Warnf(m.KeyPos, "%s has no effect on a server of MQTT 3.1.1", key).WithFix("give the server protocolVersion 5, or remove the key")
		}
	}
}

// warnOfOpenSchemas warns of fields whose schema leaves their value open.
func warnOfOpenSchemas(diags *diag.List, binding *source.Node, keys ...string) {
	for _, key := range keys {
		if m, ok := binding.Member(key); ok && m.Value.Is(source.Object) && value(m.Value) == nil {
			diags.Warnf(m.KeyPos, "the schema of %s names no one value, so it has no effect", key).WithFix("give it a const or a default")
		}
	}
}

// checkMQTT warns of each field of an MQTT binding that the provider does not honour.
func (d *Document) checkMQTT(diags *diag.List) {
	for _, s := range d.Servers {
		checkMQTTServer(s, diags)
	}
	onMQTT3 := map[*Message]bool{}
	for _, c := range d.Channels {
		checkMQTTFields(diags, c.Source.Bindings, "a channel's", "qos", "retain")
		for _, m := range c.Messages {
			onMQTT3[m] = onMQTT3[m] || d.isOnMQTT3(c)
		}
	}
	requests := map[*Message]bool{}
	for _, op := range d.Operations {
		b := op.Source.Bindings["mqtt"]
		checkMQTTFields(diags, op.Source.Bindings, "an operation's", "qos", "retain", "messageExpiryInterval")
		warnOfOpenSchemas(diags, b, "messageExpiryInterval")
		if d.isOnMQTT3(op.Channel) {
			warnOfMQTT5Fields(diags, b, "messageExpiryInterval")
		}
		for _, m := range op.Messages {
			requests[m] = requests[m] || op.Reply != nil
		}
	}
	for _, m := range d.Messages {
		checkMQTTMessage(m, requests[m], diags)
		if onMQTT3[m] {
			warnOfMQTT5Fields(diags, m.Source.Bindings["mqtt"], "payloadFormatIndicator", "contentType", "responseTopic")
		}
	}
}

func (d *Document) isOnMQTT3(c *Channel) bool {
	return slices.ContainsFunc(d.Servers, func(s *Server) bool { return s.serves(c) && s.speaksMQTT3() })
}

// checkMQTTFields covers the deprecated mqtt5 binding too, which has fields only on a server.
func checkMQTTFields(diags *diag.List, bindings spec.Bindings, owner string, known ...string) {
	warnOfOtherFields(diags, bindings["mqtt"], owner+" mqtt binding", known...)
	warnOfOtherFields(diags, bindings["mqtt5"], owner+" mqtt5 binding")
}

func checkMQTTServer(s *Server, diags *diag.List) {
	b := s.Source.Bindings["mqtt"]
	deprecated := s.Source.Bindings["mqtt5"]
	warnOfOtherFields(diags, b, "a server's mqtt binding", "clientId", "cleanSession", "lastWill", "keepAlive", "sessionExpiryInterval", "maximumPacketSize")
	warnOfOtherFields(diags, deprecated, "a server's mqtt5 binding", "sessionExpiryInterval")
	warnOfOtherFields(diags, b.Get("lastWill"), "lastWill", "topic", "qos", "message", "retain")
	if m, ok := b.Member("lastWill"); ok && text(m.Value.Get("topic")) == "" {
		diags.Warnf(m.KeyPos, "lastWill has no topic, so no will is set").WithFix("give it a topic")
	}
	if m, ok := b.Member("maximumPacketSize"); ok {
		diags.Warnf(m.KeyPos, "maximumPacketSize is not sent, since the broker would then drop larger events and tell nobody").
			WithFix("set the limit in the broker, where it makes such a publish fail")
	}
	for _, binding := range []*source.Node{b, deprecated} {
		warnOfOpenSchemas(diags, binding, "sessionExpiryInterval")
		if s.speaksMQTT3() {
			warnOfMQTT5Fields(diags, binding, "sessionExpiryInterval")
		}
	}
}

func checkMQTTMessage(m *Message, isRequest bool, diags *diag.List) {
	b := m.Source.Bindings["mqtt"]
	checkMQTTFields(diags, m.Source.Bindings, "a message's", "payloadFormatIndicator", "correlationData", "contentType", "responseTopic")
	if f, ok := b.Member("payloadFormatIndicator"); ok && text(f.Value) != "0" && text(f.Value) != "1" {
		diags.Warnf(f.KeyPos, "payloadFormatIndicator is 0 or 1, so this one has no effect").WithFix("write 1 for UTF-8 text")
	} else if ok && text(f.Value) == "1" && m.Info.Encrypt {
		diags.Warnf(f.KeyPos, "payloadFormatIndicator has no effect on an encrypted message, whose body is not text").WithFix("remove it")
	}
	if f, ok := b.Member("correlationData"); ok {
		diags.Warnf(f.KeyPos, "correlationData is not checked: requests and replies carry their correlation id there, and other messages nothing").
			WithFix("to choose the id, give the message a correlationId")
	}
	if f, ok := b.Member("contentType"); ok && !strings.EqualFold(text(f.Value), m.Info.ContentType) {
		diags.Warnf(f.KeyPos, "the binding's contentType has no effect, since the message's own is sent").WithFix("write it as the message's contentType")
	}
	// A request names its own response topic, which a schema only describes.
	if !isRequest {
		warnOfOpenSchemas(diags, b, "responseTopic")
	}
}
