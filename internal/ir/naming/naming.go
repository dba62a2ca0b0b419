// Package naming turns the words of a document into Go identifiers that do not clash.
package naming

import (
	"go/token"
	"go/types"
	"strings"
	"unicode"
	"unicode/utf8"
)

// initialisms are written in capitals, as Go style asks.
var initialisms = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`ACL AMQP API ASCII CPU CSS CSV DNS EOF EU GPS GUID HTML HTTP HTTPS IBAN ID IP
		ISO JSON JWT MQTT NATS OK OS PDF RAM RPC SKU SLA SMS SMTP SQL SSH SSL TCP TLS TTL UDP UI UID UK URI URL US UTC UUID
		VM WS WSS XML`) {
		set[word] = true
	}
	return set
}()

// symbols spell out punctuation where it is all that tells two names apart.
var symbols = map[rune]string{
	'+': "Plus", '-': "Minus", '*': "Star", '/': "Slash", '\\': "Backslash", '=': "Equal", '<': "Less", '>': "Greater",
	'!': "Not", '?': "Question", '#': "Hash", '$': "Dollar", '%': "Percent", '&': "And", '|': "Or", '@': "At",
	'.': "Dot", ',': "Comma", ':': "Colon", ';': "Semicolon", '_': "Underscore", '~': "Tilde", '^': "Caret", ' ': "Space",
}

// Exported joins texts into an exported identifier: "order_id" gives OrderID.
// A result that cannot start with a capital, as with digits and many scripts, starts with X.
func Exported(texts ...string) string {
	var name string
	for _, text := range texts {
		name += Suffix(text)
	}
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// Unexported is like [Exported] for a local name, which is never a keyword or predeclared.
func Unexported(texts ...string) string {
	exported := Exported(texts...)
	first := words(exported)[0]
	name := strings.ToLower(first) + exported[len(first):]
	if token.IsExported(name) { // a capital that has no small form
		return "x" + name
	}
	if token.IsKeyword(name) || types.Universe.Lookup(name) != nil {
		return name + "Value"
	}
	return name
}

// Suffix returns text in the form that it takes inside an identifier. It may be empty or start with a digit.
func Suffix(text string) string {
	var name strings.Builder
	shouting := strings.ToUpper(text) == text
	for _, word := range words(text) {
		first, size := utf8.DecodeRuneInString(word)
		if last, _ := utf8.DecodeLastRuneInString(name.String()); unicode.IsDigit(last) && unicode.IsDigit(first) {
			name.WriteByte('_') // 1.10 is not 11.0
		}
		upper := strings.ToUpper(word)
		switch stem, plural := strings.CutSuffix(word, "s"); {
		case initialisms[upper]:
			name.WriteString(upper)
		case plural && initialisms[strings.ToUpper(stem)]:
			name.WriteString(strings.ToUpper(stem) + "s")
		case shouting && (len(text) > 3 || len(word) < len(text)):
			name.WriteString(word[:size] + strings.ToLower(word[size:]))
		default:
			name.WriteString(string(unicode.ToUpper(first)) + word[size:])
		}
	}
	return name.String()
}

// Spelled is like [Suffix] with punctuation in words: "+1" gives Plus1 and "" gives Empty.
func Spelled(text string) string {
	if text == "" {
		return "Empty"
	}
	var spelled strings.Builder
	for _, r := range text {
		if word, ok := symbols[r]; ok {
			spelled.WriteString(" " + word + " ")
		} else {
			spelled.WriteRune(r)
		}
	}
	return Suffix(spelled.String())
}

// words splits at punctuation and where the case changes: "HTTPServer_v2" is HTTP, Server, v2.
func words(text string) []string {
	var found []string
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes := []rune(field)
		start := 0
		for i := 1; i < len(runes); i++ {
			if unicode.IsUpper(runes[i]) && (!unicode.IsUpper(runes[i-1]) || startsWord(runes[i+1:])) {
				found = append(found, string(runes[start:i]))
				start = i
			}
		}
		found = append(found, string(runes[start:]))
	}
	return found
}

// startsWord reports whether the capital before rest opens a word. The s of "IDs" does not make one.
func startsWord(rest []rune) bool {
	if len(rest) == 0 || !unicode.IsLower(rest[0]) {
		return false
	}
	return rest[0] != 's' || len(rest) > 1 && unicode.IsLower(rest[1])
}
