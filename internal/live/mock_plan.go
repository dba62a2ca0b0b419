package live

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// MockConfig says what a mock of the application's other side does.
type MockConfig struct {
	// Channels are those that the mock may use.
	Channels []*Channel
	// Routes are the application's triggers, which receive and send as its operations do.
	Routes []*routing.Route
	// SendOn and Types keep the channels and the messages that are sent, and Replies the messages that answer. Empty means all.
	SendOn         []*Channel
	Types, Replies []string
	// Params fixes parameters of the addresses that events are sent to.
	Params provider.Headers
	Seed   uint64
	// Silent leaves the mock to answer and to watch.
	Silent bool
}

// target is a message that the mock can send on a channel.
type target struct {
	channel *Channel
	message *Message
	events  *sample.Events
	// reply is nil unless the message is a request.
	reply *replyPlan
}

// replyPlan is the reply of an operation.
type replyPlan struct {
	generated.Reply
	channel  *Channel
	messages []*Message
	// answers is set where it is the mock that replies.
	answers []*target
	// answered counts those replies.
	answered atomic.Uint64
}

// watchPlan is a channel on which the application sends.
type watchPlan struct {
	channel *Channel
	// requests holds the reply to each message that wants one.
	requests map[*Message]*replyPlan
	// isReceived says that the application consumes the channel too.
	isReceived bool
}

var errNothingToMock = errors.New("there is nothing to send or to watch")

// NewMock plans a mock. It connects to nothing.
func (d *Document) NewMock(config MockConfig) (*Mock, error) {
	if err := knownParams(config.Params, config.Channels...); err != nil {
		return nil, err
	}
	m := &Mock{document: d, config: config, replyOnly: map[*Message]bool{}}
	for _, op := range d.wire.Operations {
		m.addOperation(op)
	}
	for _, r := range config.Routes {
		m.addRoute(r)
	}
	m.markReplies()
	for _, w := range m.watches {
		w.isReceived = slices.ContainsFunc(m.targets, func(t *target) bool { return t.channel.Spec.Address == w.channel.Spec.Address })
	}
	return m, m.narrow()
}

func (m *Mock) addOperation(op *wire.Operation) {
	c := named(m.config.Channels, op.Channel.Spec.Name)
	if c == nil {
		m.noteUnaddressed(op)
		return
	}
	if op.Source.Action == spec.Receive {
		m.addTargets(c, op.Channel, op.Messages, m.replyOf(op))
		return
	}
	w := m.watch(c)
	reply := m.replyOf(op)
	if reply == nil {
		return
	}
	reply.answers = m.answersOf(op.Reply, reply.channel)
	if len(reply.answers) == 0 {
		return
	}
	for _, request := range op.Messages {
		w.requests[m.document.messageOf(request)] = reply
	}
}

func (m *Mock) noteUnaddressed(op *wire.Operation) {
	if op.Channel.Spec.Address == "" {
		m.note("channel %s is left out, as it has no address: pass --channel with --address", op.Channel.Spec.Name)
	}
}

func (m *Mock) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.Notes, text) {
		m.Notes = append(m.Notes, text)
	}
}

func (m *Mock) addRoute(r *routing.Route) {
	for _, w := range r.Watches {
		if c := named(m.config.Channels, w.Channel.Spec.Name); c != nil {
			m.addTargets(c, w.Channel, w.Messages, nil)
		}
	}
	for _, sink := range r.Sinks() {
		if sink.Channel == nil {
			continue
		}
		if c := named(m.config.Channels, sink.Channel.Spec.Name); c != nil {
			m.watch(c)
		}
	}
}

func (d *Document) messageOf(w *wire.Message) *Message {
	return d.messages[slices.Index(d.wire.Messages, w)]
}

func (m *Mock) addTargets(c *Channel, described *wire.Channel, messages []*wire.Message, reply *replyPlan) {
	for _, w := range messages {
		message := m.document.messageOf(w)
		if !slices.ContainsFunc(m.targets, func(t *target) bool { return t.channel == c && t.message == message }) {
			m.targets = append(m.targets, &target{channel: c, message: message, events: sample.OfEvent(described, w), reply: reply})
		}
	}
}

func (m *Mock) watch(c *Channel) *watchPlan {
	if i := slices.IndexFunc(m.watches, func(w *watchPlan) bool { return w.channel == c }); i >= 0 {
		return m.watches[i]
	}
	w := &watchPlan{channel: c, requests: map[*Message]*replyPlan{}}
	m.watches = append(m.watches, w)
	return w
}

// replyOf returns nil for an operation that has no reply.
func (m *Mock) replyOf(op *wire.Operation) *replyPlan {
	if op.Reply == nil {
		return nil
	}
	c := named(m.document.channels, op.Reply.Channel.Spec.Name)
	return &replyPlan{
		Reply:    generated.Reply{Channel: &c.Channel, Address: op.Reply.Address},
		channel:  c,
		messages: each(op.Reply.Messages, m.document.messageOf),
	}
}

// answersOf returns the replies that were asked for by name, or all if this request has none of those.
func (m *Mock) answersOf(reply *wire.Reply, c *Channel) []*target {
	messages := where(reply.Messages, func(w *wire.Message) bool { return slices.Contains(m.config.Replies, w.Info.Name) })
	if len(messages) == 0 {
		messages = reply.Messages
	}
	return m.drawable(each(messages, func(w *wire.Message) *target {
		return &target{channel: c, message: m.document.messageOf(w), events: sample.OfEvent(reply.Channel, w)}
	}), nil)
}

// markReplies finds the messages that the application sends only as replies. Whoever asked for one prints it.
func (m *Mock) markReplies() {
	for _, t := range m.targets {
		if t.reply != nil {
			for _, message := range t.reply.messages {
				m.replyOnly[message] = true
			}
		}
	}
	for _, op := range m.document.wire.Operations {
		if op.Source.Action == spec.Send {
			for _, w := range op.Messages {
				delete(m.replyOnly, m.document.messageOf(w))
			}
		}
	}
}

// narrow keeps the targets that were asked for, and that have valid events.
func (m *Mock) narrow() error {
	config := m.config
	m.targets = where(m.targets, func(t *target) bool {
		return !config.Silent &&
			(len(config.SendOn) == 0 || t.channel.among(config.SendOn)) &&
			(len(config.Types) == 0 || slices.Contains(config.Types, t.message.Name()))
	})
	for _, name := range config.Types {
		if !slices.ContainsFunc(m.targets, func(t *target) bool { return t.message.Name() == name }) {
			return fmt.Errorf("no operation receives %s here: if a trigger does, pass --triggers", name)
		}
	}
	for _, name := range config.Replies {
		if !slices.ContainsFunc(m.answers(), func(t *target) bool { return t.message.Name() == name }) {
			return fmt.Errorf("%s is not the reply to any request that the application sends", name)
		}
	}
	wanted := m.targets
	m.targets = m.drawable(wanted, config.Params)
	if len(m.targets) == 0 && len(wanted) > 0 && len(config.Params) > 0 {
		_, err := wanted[0].events.Draw(config.Seed, config.Params)
		return fmt.Errorf("%s: %w", wanted[0].message.Name(), err)
	}
	if len(m.targets)+len(m.watches) == 0 {
		return errors.Join(append([]error{errNothingToMock}, each(m.Notes, errors.New)...)...)
	}
	return nil
}

// drawable returns the targets that have a valid event, and notes the others.
func (m *Mock) drawable(targets []*target, params provider.Headers) []*target {
	return where(targets, func(t *target) bool {
		_, err := t.events.Draw(m.config.Seed, params)
		if err != nil {
			m.note("%s on %s is left out: %v", t.message.Name(), t.channel.Spec.Name, err)
		}
		return err == nil
	})
}

func (m *Mock) answers() (all []*target) {
	for _, w := range m.watches {
		for _, reply := range w.requests {
			all = append(all, reply.answers...)
		}
	}
	return all
}

// Sends returns the names of the messages that the mock sends by itself.
func (m *Mock) Sends() []string {
	return slices.Compact(slices.Sorted(slices.Values(each(m.targets, func(t *target) string { return t.message.Name() }))))
}

// Watches returns the channels on which the mock reads what the application sends.
func (m *Mock) Watches() []*Channel {
	return each(m.watches, func(w *watchPlan) *Channel { return w.channel })
}

// Channels returns those that the mock sends on or watches.
func (m *Mock) Channels() []*Channel {
	return append(m.Watches(), each(m.targets, func(t *target) *Channel { return t.channel })...)
}

// Encrypted returns the name of an encrypted message that the mock has to write or to answer, or "" if there is none.
func (m *Mock) Encrypted() string {
	var needed []*Message
	for _, t := range slices.Concat(m.targets, m.answers()) {
		needed = append(needed, t.message)
		if t.reply != nil {
			needed = append(needed, t.reply.messages...)
		}
	}
	for _, w := range m.watches {
		needed = append(needed, where(m.document.messages, func(request *Message) bool { return w.requests[request] != nil })...)
	}
	if i := slices.IndexFunc(needed, func(message *Message) bool { return message.Info().Encrypt }); i >= 0 {
		return needed[i].Name()
	}
	return ""
}
