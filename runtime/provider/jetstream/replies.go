package jetstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// replies routes the server's answers to the publishes that wait for them. The
// asynchronous publisher of nats.go would do, but it takes no context and resends
// on its own timer, which reorders a batch.
type replies struct {
	sub    *nats.Subscription
	prefix string

	mu      sync.Mutex
	last    uint64
	waiting map[string]chan answer // by the start of the reply subject
}

// answer is the outcome of the publish at index.
type answer struct {
	index int
	provider.Result
}

func listen(nc *nats.Conn) (r *replies, err error) {
	r = &replies{prefix: nc.NewInbox() + ".", waiting: map[string]chan answer{}}
	r.sub, err = nc.Subscribe(r.prefix+"*", r.route)
	return r, err
}

// open returns a prefix to which the caller appends indexes, for up to n answers at a time.
func (r *replies) open(n int) (prefix string, answers chan answer) {
	answers = make(chan answer, n)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	prefix = r.prefix + strconv.FormatUint(r.last, 36) + "-"
	r.waiting[prefix] = answers
	return prefix, answers
}

func (r *replies) close(prefix string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.waiting, prefix)
}

// ignored is a reply subject for requests whose answer nobody needs.
func (r *replies) ignored() string { return r.prefix + "none" }

func (r *replies) route(msg *nats.Msg) {
	cut := strings.LastIndexByte(msg.Subject, '-') + 1
	r.mu.Lock()
	answers := r.waiting[msg.Subject[:cut]]
	r.mu.Unlock()
	index, err := strconv.Atoi(msg.Subject[cut:])
	if err != nil {
		return
	}
	if result, ok := readAck(msg); ok {
		select {
		case answers <- answer{index, result}:
		default:
		}
	}
}

// errUnstoredID stands for an ack with sequence zero. A cluster of nats-server 2.10
// gives it for an id that is still being replicated, and for one that it has refused.
var errUnstoredID = errors.New("the server knows the message's id but has not stored it; " +
	"after a refused publish, use a new id or wait for the stream's duplicate window")

// readAck reports false for the reply of a plain subscriber to the same subject.
func readAck(msg *nats.Msg) (r provider.Result, ok bool) {
	if status(msg) == statusNoResponders {
		return provider.Result{Err: natsjs.ErrNoStreamResponse}, true
	}
	if sequence, ok := plainAck(msg.Data); ok && sequence > 0 {
		return provider.Result{Position: provider.Position{Sequence: sequence}}, true
	}
	var ack struct {
		Error     *natsjs.APIError `json:"error"`
		Stream    string           `json:"stream"`
		Sequence  uint64           `json:"seq"`
		Duplicate bool             `json:"duplicate"`
	}
	if json.Unmarshal(msg.Data, &ack) != nil {
		return r, false
	}
	if ack.Error != nil {
		return provider.Result{Err: ack.Error}, ack.Error.ErrorCode != 0
	}
	if ack.Sequence == 0 {
		return provider.Result{Err: errUnstoredID}, ack.Stream != ""
	}
	r.Position = provider.Position{Sequence: ack.Sequence, Duplicate: ack.Duplicate}
	return r, ack.Stream != ""
}

// plainAck reads the usual answer, {"stream":"NAME","seq":N}, without reflection.
func plainAck(data []byte) (sequence uint64, ok bool) {
	rest, opened := bytes.CutPrefix(data, []byte(`{"stream":"`))
	name, rest, _ := bytes.Cut(rest, []byte(`"`))
	rest, numbered := bytes.CutPrefix(rest, []byte(`,"seq":`))
	digits, closed := bytes.CutSuffix(rest, []byte("}"))
	if !opened || len(name) == 0 || !numbered || !closed {
		return 0, false
	}
	sequence, err := strconv.ParseUint(string(digits), 10, 64)
	return sequence, err == nil
}
