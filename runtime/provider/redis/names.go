package redis

import (
	"net/url"
	"regexp"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// These names are a stored format, whose version is the digit. docs/redis.md describes them.
const (
	// The index is shared by all services. It holds names and counts, and no events.
	indexPrefix = "evgen:1:index:"
	groupPrefix = "evgen:1:group:"
	inboxPrefix = "evgen:1:inbox:"

	// channelsKey is a hash from the shape of an address to its streamRecord.
	channelsKey = indexPrefix + "channels"
)

var parameter = regexp.MustCompile(`\{[^{}]*\}`)

// shapeOf drops the names of an address's parameters, which two documents may spell differently.
func shapeOf(address string) string { return parameter.ReplaceAllLiteralString(address, "{}") }

// groupName is the name of a consumer group in Redis. The escaping keeps one
// group's keys from matching the ACL pattern of another's.
type groupName string

func nameGroup(group, address string) groupName {
	return groupName(url.QueryEscape(group) + ":" + providerkit.Digest(shapeOf(address)))
}

func groupOf(s provider.Subscription) groupName { return nameGroup(s.Group, s.Address.String()) }

func (g groupName) key(part string) string { return groupPrefix + string(g) + ":" + part }

func (g groupName) replaysKey() string { return g.key("replays") }

func (g groupName) crashesKey() string { return g.key("crashes") }

// lettersKey is a hash from an ID to its dead letter.
func lettersKey(group, stream string) string {
	return groupPrefix + url.QueryEscape(group) + ":letters:" + stream
}

// letterOrderKey is a sorted set of those IDs, by the time at which they were stored.
func letterOrderKey(group, stream string) string {
	return groupPrefix + url.QueryEscape(group) + ":letter-order:" + stream
}

// letterGroupsKey is the set of the groups that have stored a letter from the stream.
func letterGroupsKey(stream string) string { return indexPrefix + "letter-groups:" + stream }

// missedKey is a hash that counts, by group, the entries that were trimmed unread.
func missedKey(stream string) string { return indexPrefix + "missed:" + stream }
