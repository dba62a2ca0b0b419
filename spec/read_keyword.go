package spec

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// role says what a keyword does to validation.
type role uint8

const (
	annotates role = iota + 1
	constrains
	// constrainsLater keywords do so only where a later draft is declared.
	constrainsLater
)

var keywords = func() map[string]role {
	roles := map[string]role{}
	for r, words := range map[role]string{
		annotates: `$id $schema $ref $comment $anchor $defs $vocabulary $dynamicAnchor $recursiveAnchor id definitions title
			description default examples example deprecated readOnly writeOnly externalDocs xml discriminator nullable
			contentEncoding contentMediaType contentSchema x-go-name x-go-type x-go-type-import x-go-tags`,
		constrains: `type enum const format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
			pattern items prefixItems additionalItems minItems maxItems uniqueItems contains minContains maxContains properties
			required patternProperties additionalProperties unevaluatedProperties unevaluatedItems propertyNames minProperties maxProperties
			dependencies dependentRequired dependentSchemas allOf anyOf oneOf not if then else`,
		constrainsLater: `$dynamicRef $recursiveRef`,
	} {
		for word := range strings.FieldsSeq(words) {
			roles[word] = r
		}
	}
	return roles
}()

func isRule(keyword string) bool { return keywords[keyword] >= constrains }

var keywordNames = slices.Sorted(maps.Keys(keywords))

func (l *loader) checkKeywords(n *source.Node) {
	for _, m := range n.Members {
		switch r := keywords[m.Key]; {
		case m.Key == "$ref" && !refs.IsRef(n):
			l.fault(m.Value.Pos, "$ref must be a string, not %s", m.Value.Kind).WithFix("put quotes around it: in YAML an unquoted # starts a comment")
		case m.Key == "x-evgen":
			l.diags.Errorf(m.KeyPos, "x-evgen has no meaning on a schema").WithFix("move it to the message")
		case r == constrainsLater && l.refs.LaterDraft(n) == "":
			l.diags.Warnf(m.KeyPos, "%s is from a later draft of JSON Schema and is not checked", m.Key).
				WithFix("declare the draft with $schema, in this schema or one around it")
		case r == 0:
			l.unknownKeyword(n, m)
		}
	}
}

func (l *loader) unknownKeyword(n *source.Node, m source.Member) {
	extension := strings.HasPrefix(m.Key, "x-")
	if extension && !strings.HasPrefix(m.Key, "x-go") {
		return
	}
	near, ok := diag.Nearest(m.Key, keywordNames)
	ok = ok && n.Get(near) == nil
	if extension && !ok {
		return
	}
	d := l.diags.Warnf(m.KeyPos, "unknown keyword %q is ignored", m.Key)
	switch {
	case ok:
		d.WithFix("did you mean %q?", near)
	case m.Key == "payload", m.Key == "contentType", m.Key == "headers":
		d.WithFix("%s belongs to a message; if this is one, move it to components.messages, or refer to its payload", m.Key)
	case m.Value.Get("type") != nil || refs.IsRef(m.Value):
		d.WithFix("if it is a property, move it under properties")
	default:
		d.WithFix("remove it, or mark it as your own: x-%s", m.Key)
	}
}

// checkSiblings warns of the rules beside a $ref, unless they only repeat those of its target.
func (l *loader) checkSiblings(n *source.Node) {
	target := l.refs.Follow(n)
	for _, m := range n.Members {
		theirs := target.Get(m.Key)
		applies := m.Key == "format" && decimalBeside(n) != ""
		if isRule(m.Key) && !applies && (m.Value.Text == "" || theirs.Str() != m.Value.Text) {
			l.diags.Warnf(m.KeyPos, "%s is ignored beside $ref", m.Key).WithFix("to apply both, move the $ref into an allOf")
		}
	}
}

// blank reports whether a keyword has no value, warning if it is there all the same.
func (l *loader) blank(n *source.Node, key string) bool {
	m, ok := n.Member(key)
	if ok && m.Value.Kind == source.Null {
		l.diags.Warnf(m.KeyPos, "%s has no value and is ignored", key)
	}
	return !ok || m.Value.Kind == source.Null
}

// keyword returns a keyword's value if it is of the right kind. Documents refer to shared lists and maps too.
func (l *loader) keyword(n *source.Node, key string, kind source.Kind) *source.Node {
	if l.blank(n, key) {
		return nil
	}
	value := l.refs.Follow(n.Get(key))
	if value != nil && value.Kind != kind {
		if kind == source.Object && value.Kind == source.Array && len(value.Items) == 0 {
			return nil // some languages write an empty map so
		}
		l.fault(value.Pos, "%s must be %s, not %s", key, kind, describe(value))
		return nil
	}
	return value
}

func (l *loader) flag(n *source.Node, key string) bool { return l.keyword(n, key, source.Bool).True() }

func (l *loader) names(list *source.Node) []string {
	var names []string
	for _, item := range list.Elements() {
		if item.Kind == source.Null || item.Kind >= source.Array {
			l.fault(item.Pos, "the name of a property must be a string, not %s", item.Kind)
			continue
		}
		names = append(names, item.Text)
	}
	return distinct(names)
}

// typeSynonyms are other languages' names for JSON's types that can mean nothing else.
var typeSynonyms = map[string]string{"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean"}

func (l *loader) types(n *source.Node) Types {
	if n == nil {
		return 0
	}
	items := n.Items
	if n.Kind != source.Array {
		items = []*source.Node{n}
	}
	var types Types
	for _, item := range items {
		name := strings.ToLower(item.Text)
		switch i := slices.Index(typeNames, cmp.Or(typeSynonyms[name], name)); {
		case item.Kind == source.Null && item == n:
			l.diags.Warnf(item.Pos, "type has no value and is ignored").WithFix("the type of null is written in quotes: 'null'")
		case item.Kind == source.Null:
			l.diags.Warnf(item.Pos, "null is read as the type 'null'").WithFix("put quotes around it")
			types |= TypeNull
		case i < 0:
			d := l.fault(item.Pos, "%s is not a type", describe(item)).Suggest(item.Text, typeNames)
			if item.Kind == source.Object {
				d.WithFix("if it is a property, move it under properties")
			}
		default:
			if item.Text != typeNames[i] {
				l.diags.Warnf(item.Pos, "the type %q is read as %q", item.Text, typeNames[i]).WithFix("write %s", typeNames[i])
			}
			types |= 1 << i
		}
	}
	return types
}

// maxDigits bounds a number's digits and its exponent, since exact arithmetic on 1e999999999 would not end.
const maxDigits = 1000

var jsonNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$`)

func (l *loader) number(n *source.Node, key string) Number {
	if l.blank(n, key) {
		return ""
	}
	value := l.refs.Follow(n.Get(key))
	switch {
	case value == nil:
		return ""
	case value.Kind == source.String && jsonNumber.MatchString(value.Text):
		l.diags.Warnf(value.Pos, "%s is in quotes, and is read as a number", key).WithFix("remove the quotes")
	case value.Kind != source.Number:
		l.fault(value.Pos, "%s must be a number, not %s", key, describe(value))
		return ""
	}
	if !l.inRange(value) {
		return ""
	}
	return Number(value.Text)
}

func (l *loader) inRange(number *source.Node) bool {
	exponent := 0
	err := error(nil)
	if i := strings.IndexAny(number.Text, "eE"); i >= 0 {
		exponent, err = strconv.Atoi(number.Text[i+1:])
	}
	if err != nil || len(number.Text) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		l.diags.Errorf(number.Pos, "the number's length or exponent is past the limit of %d", maxDigits).WithFix("if it is text, put quotes around it")
		return false
	}
	return true
}

// instance returns a value that a schema quotes, or nil if a number in it is out of range.
func (l *loader) instance(n *source.Node) *source.Node {
	if n.Is(source.Number) && !l.inRange(n) {
		return nil
	}
	for _, item := range n.Elements() {
		if l.instance(item) == nil {
			return nil
		}
	}
	for _, m := range n.Entries() {
		if l.instance(m.Value) == nil {
			return nil
		}
	}
	return n
}

// count reads a length or a size. No payload is longer than the largest int32, so a higher limit is that one.
func (l *loader) count(n *source.Node, key string) *int {
	number := l.number(n, key)
	if number == "" {
		return nil
	}
	value := number.Rat()
	if !value.IsInt() || value.Sign() < 0 {
		l.fault(n.Get(key).Pos, "%s must be a whole number that is not negative, not %s", key, number)
		return nil
	}
	if value.Num().Cmp(big.NewInt(math.MaxInt32)) > 0 {
		return new(math.MaxInt32)
	}
	return new(int(value.Num().Int64()))
}
