package spec

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec/diag"
)

// extensionKeys lists the keys of x-evgen by what it stands on.
var extensionKeys = []struct {
	on   string
	keys []string
}{
	{"a channel", []string{"envelope", "stream", "durable", "retention", "maxAge", "maxBytes", "maxMessages", "replicas"}},
	{"a message", []string{"key", "category", "entity", "action", "version", "encrypt"}},
	{"a receiving operation", deliveryKeys},
	{"the document", []string{"envelope", "times", "enums", "protoRoots"}},
}

var deliveryKeys = []string{
	"group", "deliver", "maxDeliver", "backoff", "ackWait", "maxAckPending", "concurrency", "deadLetter",
	"order", "afterDeadLetter", "unknownMessages", "rateLimit", "outageLimit",
}

// extension returns the x-evgen of n, having checked that its keys are those for what n is.
func (l *loader) extension(n *source.Node, pos diag.Pos, on string) (settings, diag.Pos) {
	m, ok := n.Member("x-evgen")
	s := settings{l.refs.Inline(m.Value), l.diags}
	if !ok {
		return s, pos
	}
	var known []string
	for _, set := range extensionKeys {
		if set.on == on {
			known = set.keys
		}
	}
	s.allow("x-evgen on "+on, known)
	return s, m.KeyPos
}

func (l *loader) documentExt() Envelope {
	s, _ := l.extension(l.root, l.root.Pos, "the document")
	l.lenientTimes = choice(s, "times", "strict", "lenient") == "lenient"
	l.enumsAreOpen = choice(s, "enums", "closed", "open") == "open"
	l.refs.ProtoRoots = s.folders("protoRoots")
	return cmp.Or(s.envelope(), EnvelopeCloudEvents)
}

// A stream's name becomes a folder's and a subject's token.
var streamName = regexp.MustCompile(`^[^\s.*>/\\\pC]+$`)

func (l *loader) channelExt(n *source.Node, pos diag.Pos) ChannelExt {
	const maxReplicas = 5
	s, pos := l.extension(n, pos, "a channel")
	ext := ChannelExt{
		Pos: pos, Envelope: cmp.Or(s.envelope(), l.doc.Envelope), Stream: s.text("stream"), Durable: s.flag("durable"),
		EnvelopeStated: s.envelope() != "" || l.root.Get("x-evgen", "envelope") != nil,
		Retention:      choice(s, "retention", RetainLimits, RetainInterest, RetainWorkQueue), MaxAge: s.duration("maxAge", s.Get("maxAge")),
		MaxBytes: s.size("maxBytes"), MaxMessages: s.count("maxMessages", math.MaxInt64), Replicas: int(s.count("replicas", maxReplicas)),
	}
	if ext.Stream != "" && (!streamName.MatchString(ext.Stream) || utf8.RuneCountInString(ext.Stream) > 255) {
		l.diags.Errorf(s.Get("stream").Pos, "%q cannot name a stream", ext.Stream).WithFix(`use at most 255 characters, with no space and none of . * > / \`)
	}
	for _, m := range s.Entries() {
		if ext.Durable != nil && !*ext.Durable && m.Key != "durable" && m.Key != "envelope" {
			l.diags.Errorf(m.KeyPos, "a channel that is not durable has no stream for %s to apply to", m.Key).WithFix("remove %s or durable: false", m.Key)
		}
	}
	return ext
}

func (l *loader) messageExt(n *source.Node, m *Message) MessageExt {
	s, pos := l.extension(n, m.Pos, "a message")
	ext := MessageExt{Pos: pos, Key: l.expression(s.Get("key")), Category: s.text("category"), Version: int(s.count("version", math.MaxInt32))}
	if encrypt := s.flag("encrypt"); encrypt != nil {
		ext.Encrypt = *encrypt
	}
	// A name made from a channel and a verb has a dot too, and means nothing by it.
	if i := strings.LastIndexByte(m.Name, '.'); i > 0 && i < len(m.Name)-1 && (m.Name == m.Key || m.Name == n.Get("name").Str()) {
		ext.Entity = m.Name[:i]
		ext.Action = m.Name[i+1:]
	}
	ext.Entity = cmp.Or(s.text("entity"), ext.Entity)
	ext.Action = cmp.Or(s.text("action"), ext.Action)
	return ext
}

func (l *loader) operationExt(n *source.Node, pos diag.Pos, action Action) Delivery {
	s, pos := l.extension(n, pos, "a receiving operation")
	if action == Send && len(s.Entries()) > 0 {
		d := l.diags.Errorf(pos, "x-evgen says how to receive, and this operation sends").WithFix("move it to an operation whose action is receive")
		if l.v2 {
			d.WithFix("move it to a publish operation: in 2.x the application receives what others publish")
		}
	}
	d := s.delivery()
	d.Pos = pos
	if discard := s.flag("deadLetter"); discard != nil {
		d.DiscardDeadLetters = !*discard
	}
	return d
}

// ReadDelivery reads the delivery keys from an object, such as a trigger's delivery. It accepts deadLetter and the
// extra keys and leaves their values to the caller; any other key is an error.
func ReadDelivery(n *source.Node, diags *diag.List, extra ...string) Delivery {
	if n == nil {
		return Delivery{}
	}
	s := settings{n, diags}
	s.allow("delivery", slices.Concat(deliveryKeys, extra))
	d := s.delivery()
	d.Pos = n.Pos
	return d
}

func (s settings) envelope() Envelope {
	return choice(s, "envelope", EnvelopeCloudEvents, EnvelopeStructured, EnvelopeFlat, EnvelopeNone)
}

func (s settings) delivery() Delivery {
	d := Delivery{
		Group: s.text("group"), Deliver: s.deliver(), AckWait: s.duration("ackWait", s.Get("ackWait")),
		MaxDeliver:    int(s.count("maxDeliver", math.MaxInt32)),
		MaxAckPending: int(s.count("maxAckPending", math.MaxInt32)),
		Concurrency:   int(s.count("concurrency", math.MaxInt32)),

		Unordered:               choice(s, "order", "key", "none") == "none",
		ContinueAfterDeadLetter: choice(s, "afterDeadLetter", "wait", "continue") == "continue",
		SkipUnknown:             choice(s, "unknownMessages", "deadLetter", "skip") == "skip",
		RateLimit:               int(s.count("rateLimit", math.MaxInt32)),
		OutageLimit:             s.duration("outageLimit", s.Get("outageLimit")),
	}
	backoff := s.Get("backoff")
	steps := backoff.Elements()
	if backoff != nil && len(steps) == 0 {
		steps = []*source.Node{backoff}
	}
	for _, step := range steps {
		d.Backoff = append(d.Backoff, s.duration("backoff", step))
	}
	return d
}

func (s settings) deliver() Deliver {
	n := s.Get("deliver")
	if !n.Is(source.Object) {
		return Deliver{Policy: choice(s, "deliver", DeliverAll, DeliverLast, DeliverNew, DeliverLastPerSubject)}
	}
	start := settings{n, s.diags}
	start.allow("deliver", []string{"sequence", "time"})
	if len(n.Members) != 1 {
		s.diags.Errorf(n.Pos, "deliver starts at either a sequence or a time").WithFix("write {sequence: 42} or {time: 2030-01-01T00:00:00Z}")
	}
	if at := n.Get("time"); at != nil {
		t, err := time.Parse(time.RFC3339, at.Text)
		if err != nil {
			s.diags.Errorf(at.Pos, "%q is not a time with a zone", at.Text).WithFix("write it as 2030-01-01T00:00:00Z")
		}
		return Deliver{Policy: DeliverFromTime, Time: t.UTC()}
	}
	return Deliver{Policy: DeliverFromSequence, Sequence: uint64(start.count("sequence", math.MaxInt64))}
}

var expressionForm = regexp.MustCompile(`^\$message\.(header|payload)(?:#((?:/(?:[^/~]|~[01])*)*))?$`)

const expressionFix = "write $message.payload#/path/to/field or $message.header#/name"

func parseExpression(n *source.Node) *Expression {
	m := expressionForm.FindStringSubmatch(n.Str())
	if m == nil {
		return nil
	}
	return &Expression{Pos: n.Pos, Text: n.Text, In: Part(m[1]), Path: jsonpointer.Keys(m[2])}
}

// expression reads a runtime expression that the code cannot do without.
func (l *loader) expression(n *source.Node) *Expression {
	e := parseExpression(n)
	if e == nil && n != nil {
		l.diags.Errorf(n.Pos, "%s is not a runtime expression", describe(n)).WithFix(expressionFix)
	}
	return e
}

// looseExpression reads a runtime expression that right code can be made without.
func (l *loader) looseExpression(n *source.Node) *Expression {
	e := parseExpression(n)
	if e == nil && n.Is(source.String) {
		l.diags.Warnf(n.Pos, "%s is not a runtime expression and is ignored", describe(n)).WithFix(expressionFix)
	}
	return e
}

// describe quotes a scalar and names the kind of anything else.
func describe(n *source.Node) string {
	switch n.Kind {
	case source.String:
		return strconv.Quote(n.Text)
	case source.Number, source.Bool:
		return n.Text
	default:
		return n.Kind.String()
	}
}
