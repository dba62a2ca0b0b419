package mqtt

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// evgen's own topics have the form PREFIX/BRANCH/SERVICE/..., so that one rule of an
// ACL gives a service its own and no other's. These are the branches.
const (
	membersBranch = "members"
	deadBranch    = "dead"
	replayBranch  = "replay"
	inboxBranch   = "inbox"
	syncBranch    = "sync"
)

// service is the name of a service as one level of a topic.
type service string

const (
	// noService stands for the topics of format 1, which have no level for the service.
	noService service = ""
	// anyService matches them all in a filter.
	anyService service = "+"

	digestLength     = 18
	maxServiceLength = 96
	// replayOverhead is the most that a replay's topic adds to the prefix and the address.
	replayOverhead = len(replayBranch+"///") + maxServiceLength + digestLength
)

// serviceNamed escapes what would be more than plain text in a topic or an ACL. RabbitMQ reads a dot as a slash.
func serviceNamed(name string) service {
	var escaped strings.Builder
	for _, b := range []byte(cmp.Or(name, "default")) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' || b == ':' {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	if escaped.Len() > maxServiceLength {
		return service(escaped.String()[:maxServiceLength-digestLength] + providerkit.Digest(name))
	}
	return service(escaped.String())
}

// serviceOf returns the service that a group belongs to: its name up to the last dot, which
// by default is the application's identity. Anyone who knows a group can thus find its topics.
func (c *client) serviceOf(group string) service {
	if dot := strings.LastIndexByte(group, '.'); dot > 0 {
		return serviceNamed(group[:dot])
	}
	return serviceNamed(cmp.Or(group, c.config.Application))
}

// ownService is that of the program itself, which has its inboxes.
func (c *client) ownService() service { return c.serviceOf("") }

// branch returns the start of a service's topics in a branch, with its final slash.
func (c *client) branch(name string, s service) string {
	if s == noService {
		return c.prefix + name + "/"
	}
	return c.prefix + name + "/" + string(s) + "/"
}

func (c *client) replayTopic(s service, groupID string) string {
	return c.branch(replayBranch, s) + groupID + "/"
}

// sessionTopic retains a note that a group's session has been subscribed, to its service's replays too.
func (c *client) sessionTopic(s service, groupID string) string {
	return c.branch(membersBranch, s) + "session/" + groupID
}

// root returns what goes before a channel's addresses: the URL's path, unless the
// address as written is a whole topic already. A parameter's value has no say, or
// its events would pass by a subscription with a wildcard in its place.
func (c *client) root(written string) string {
	if c.base == "" || written == "" || strings.HasPrefix(written, c.base) {
		return ""
	}
	if strings.HasPrefix(written, c.branch(inboxBranch, noService)) || strings.HasPrefix(written, c.branch(membersBranch, noService)) {
		return ""
	}
	return c.base
}

// owns reports whether a topic is one of evgen's own. The document's may lie under the prefix too.
func (c *client) owns(topic string) bool {
	rest, under := strings.CutPrefix(topic, c.prefix)
	if !under {
		return false
	}
	branch, _, deeper := strings.Cut(rest, "/")
	return deeper && slices.Contains([]string{membersBranch, deadBranch, replayBranch, inboxBranch, syncBranch}, branch)
}

// clientID makes an id from a token of up to 18 letters and digits. The
// document's id is only its start, since a broker evicts a client whose id comes twice.
func (c *client) clientID(token string) string {
	if id := c.binding.ClientID; id != "" {
		return id + "-" + token
	}
	return "evgen" + token // within the 23 characters that every broker must take
}

func randomToken() string { return rand.Text()[:digestLength] }

func groupID(address, group string) string { return providerkit.Digest(address, group) }
