package jetstream

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// The names made here are stored in users' brokers: a change loses their groups' positions.

// formatKey, in the metadata of a stream or consumer, says that evgen made it.
const formatKey, formatVersion = "evgen.format", "1"

func ownMetadata() map[string]string { return map[string]string{formatKey: formatVersion} }

func madeByEvgen(metadata map[string]string) bool { return metadata[formatKey] != "" }

// streamName derives a name where the document gives none. Addresses can overlap
// only if they start alike, and streams cannot be merged later, so channels with
// the same first level share a stream unless they ask for settings of their own.
func streamName(c *provider.Channel) string {
	if c.Storage.Stream != "" {
		return c.Storage.Stream
	}
	t := c.Template()
	levels := strings.FieldsFunc(strings.Join(t.Literals(), "."), func(r rune) bool { return r == '.' || r == '/' })
	if c.Storage != (provider.Storage{}) || len(levels) == 0 {
		return "EVGEN_" + strings.ToUpper(token(strings.Join(levels, "_"))+"_"+digest(subject.Filter(t)))
	}
	return "EVGEN_" + strings.ToUpper(token(levels[0]))
}

// consumerName identifies a group on an address, whatever its parameters are called.
func consumerName(group, address string) string {
	shape := (&provider.Channel{Address: address}).Template().Literals()
	return token(group) + "_" + digest(group+"\x00"+strings.Join(shape, "{}"))
}

// namesGroup reports whether consumer may be a name that [consumerName] made for group.
func namesGroup(consumer, group string) bool {
	hash, ok := strings.CutPrefix(consumer, token(group)+"_")
	return ok && len(hash) == len(digest(""))
}

// inboxPrefix starts the subjects on which an application gets its answers and
// deliveries, so that the right to subscribe to them can be given to it alone.
func inboxPrefix(application string) string { return "_INBOX." + token(cmp.Or(application, "evgen")) }

// token makes text fit for a name, which the server also uses for a directory.
func token(text string) string {
	const longest = 64
	text = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, text)
	return text[:min(len(text), longest)]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
