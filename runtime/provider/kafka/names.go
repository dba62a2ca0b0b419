package kafka

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// The provider's own topics. No parameter matches a topic with one of these prefixes.
const (
	deadPrefix   = "evgen.dead."
	replayPrefix = "evgen.replay."
	inboxPrefix  = "evgen.inbox."
	// groupDeadPrefix is followed by the group, so that an ACL can name one service's dead letters.
	groupDeadPrefix = deadPrefix + "by-group."
	// noGroup follows the application's name where a subscription has no group.
	noGroup = ".no-group"
)

const (
	maxTopicLength = 249
	// maxSlug lets two slugs fit into the name of one of the provider's topics.
	maxSlug = 100
)

func isOwn(topic string) bool {
	return strings.HasPrefix(topic, deadPrefix) || strings.HasPrefix(topic, replayPrefix) || strings.HasPrefix(topic, inboxPrefix)
}

func isIllegal(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
}

// checkTopic refuses a name that Kafka would.
func checkTopic(topic string) error {
	if topic == "" || topic == "." || topic == ".." || len(topic) > maxTopicLength || strings.ContainsFunc(topic, isIllegal) {
		return fmt.Errorf("%.300q is not a legal topic name, which has 1 to %d letters, digits, '.', '_' and '-'; "+
			"change the address, or set `topic` in the channel's kafka binding", topic, maxTopicLength)
	}
	return nil
}

// slug makes text fit into a topic name.
func slug(text string) string {
	text = strings.Map(func(r rune) rune {
		if isIllegal(r) {
			return '-'
		}
		return r
	}, text)
	return text[:min(len(text), maxSlug)]
}

// ownTopic is readable by its parts, and unique by their hash.
func ownTopic(prefix string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	for _, part := range parts {
		prefix += slug(part) + "."
	}
	return fmt.Sprintf("%s%x", prefix, sum[:6])
}

// shape leaves out the names of parameters, which may change, or differ between two documents.
func shape(t provider.Template) string { return strings.Join(t.Literals(), "*") }

// deadSuffix ends the name of every topic that holds a channel's dead letters.
func deadSuffix(channel *provider.Channel) string {
	return ownTopic("", cmp.Or(shape(topicTemplate(channel)), channel.Name))
}

// sharedDeadTopic is where earlier releases kept the dead letters of all groups.
func sharedDeadTopic(channel *provider.Channel) string { return deadPrefix + deadSuffix(channel) }

// deadTopic holds the dead letters of one group on a channel.
func (c *conn) deadTopic(channel *provider.Channel, group string) string {
	if group == "" {
		application := slug(c.application)
		group = application[:min(len(application), maxSlug-len(noGroup))] + noGroup
	}
	return ownTopic(groupDeadPrefix, group) + "." + deadSuffix(channel)
}

// replayTopic is the same for all channels on a topic, which one consumer reads, unless a parameter is fixed.
func replayTopic(channel *provider.Channel, group, subscription string) string {
	if kafkabinding.Of(channel).Topic != "" && strings.Count(subscription, "{") >= len(channel.Template().Params()) {
		subscription = kafkabinding.Of(channel).Topic
	}
	return ownTopic(replayPrefix, group, shape((&provider.Channel{Address: subscription}).Template()))
}

// topicTemplate is the binding's topic, else the address. Either may hold parameters.
func topicTemplate(channel *provider.Channel) provider.Template {
	return (&provider.Channel{Address: cmp.Or(kafkabinding.Of(channel).Topic, channel.Address), Params: channel.Params}).Template()
}

// carry fixes each parameter of to that has a value in text, which fits from.
// A value that is itself a parameter stays open.
func carry(from provider.Template, text string, to provider.Template) provider.Template {
	values, ok := from.Match(nil, text)
	if !ok {
		return to
	}
	for i, param := range from.Params() {
		if strings.Contains(values[i], "{"+param.Name+"}") {
			continue
		}
		if narrowed, err := to.Narrow(param.Name, values[i], ""); err == nil {
			to = narrowed
		}
	}
	return to
}

// destination returns the topic of m, and whether that fails to tell its address.
func destination(m *provider.Outgoing) (topic string, hidesAddress bool) {
	channel := m.Channel
	if channel == nil {
		return m.Address, false
	}
	binding := kafkabinding.Of(channel)
	shared := len(binding.Sharers) > 0
	if binding.Topic == "" {
		return m.Address, shared
	}
	if !m.Reply && !strings.Contains(channel.Address, "{") {
		return binding.Topic, shared
	}
	address := channel.Template()
	topics := topicTemplate(channel)
	if _, fits := address.Match(nil, m.Address); m.Reply && !fits {
		return m.Address, false
	}
	return carry(address, m.Address, topics).String(), shared || len(topics.Params()) < len(address.Params())
}

// route is where a subscription's address lies in Kafka.
type route struct {
	channel *provider.Channel
	address provider.Template
	topics  provider.Template
	// bound says that the binding's topic stands in for the address.
	bound bool
	// whole is the channel's address with no parameter fixed.
	whole provider.Template
	// sharers are the addresses of all channels on the topic, where there are several.
	sharers []provider.Template
}

func newRoute(channel *provider.Channel, address provider.Template) (route, error) {
	r := route{channel: channel, address: address, topics: address, whole: channel.Template()}
	for _, other := range kafkabinding.Of(channel).Sharers {
		r.sharers = append(r.sharers, (&provider.Channel{Address: other}).Template())
	}
	if kafkabinding.Of(channel).Topic != "" && channel.Address != "" {
		r.bound = true
		r.topics = carry(r.whole, address.String(), topicTemplate(channel))
	} else if kafkabinding.Of(channel).Topic != "" && address.String() == "" {
		r.topics = topicTemplate(channel)
	}
	if checkTopic(strings.Join(r.topics.Literals(), "x")) != nil {
		return r, fmt.Errorf("channel %s: %w", channel.Name, checkTopic(r.topics.String()))
	}
	return r, nil
}

func (r *route) isWildcard() bool { return len(r.topics.Params()) > 0 }

func (r *route) matches(topic string) bool {
	_, ok := r.topics.Match(nil, topic)
	return ok && (!r.isWildcard() || !isOwn(topic))
}

// groupID is the group itself, unless code has fixed a parameter. That is a
// position of its own, and Kafka keeps only one for a group and a topic.
func (r *route) groupID(group string) string {
	if group != "" && len(r.address.Params()) < len(r.whole.Params()) {
		return group + "@" + shape(r.address)
	}
	return group
}

// addressOf returns the address of a record of topic, given its address header. It is empty if neither tells.
func (r *route) addressOf(topic, header string) string {
	// An address that is not the document's comes from a program that names the topic otherwise.
	for _, sharer := range r.sharers {
		if _, ok := sharer.Match(nil, header); ok {
			return header
		}
	}
	if r.sharers != nil {
		return ""
	}
	if !r.bound {
		return topic
	}
	if len(r.whole.Params()) == 0 {
		return r.channel.Address
	}
	if _, ok := r.whole.Match(nil, header); ok {
		return header
	}
	if address := carry(topicTemplate(r.channel), topic, r.whole); len(address.Params()) == 0 {
		return address.String()
	}
	return ""
}

// includes reports whether a message that came from the route's topics is one of its address.
func (r *route) includes(m *provider.Incoming) bool {
	_, ok := r.address.Match(nil, m.Address)
	return ok || m.Address == ""
}

// Route implements [provider.Router].
func (*conn) Route(channel *provider.Channel) provider.Route {
	b := kafkabinding.Of(channel)
	if b.Topic == "" && len(b.Sharers) == 0 {
		return provider.Route{}
	}
	return provider.Route{Destination: cmp.Or(b.Topic, channel.Address), Sharers: b.Sharers}
}
