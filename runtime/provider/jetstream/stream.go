package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// stream reads one stream by name. A handle of nats.go would read through any
// replica where the stream allows that, and leases and conflicts need the leader's word.
type stream struct {
	p    *Provider
	name string
}

// query selects a stored message: the one at From, the first on Next at or after
// From, or the last on Last.
type query struct {
	From uint64 `json:"seq,omitempty"`
	Next string `json:"next_by_subj,omitempty"`
	Last string `json:"last_by_subj,omitempty"`
}

func (s stream) get(ctx context.Context, q query) (*natsjs.RawStreamMsg, error) {
	request, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	reply, err := s.p.nc.RequestWithContext(ctx, s.p.api+"STREAM.MSG.GET."+s.name, request)
	if err != nil {
		return nil, err
	}
	var response struct {
		Error   *natsjs.APIError
		Message struct {
			Subject    string
			Seq        uint64
			Hdrs, Data []byte
		}
	}
	if err := json.Unmarshal(reply.Data, &response); err != nil {
		return nil, fmt.Errorf("read stream %s: %w", s.name, err)
	}
	if response.Error != nil {
		return nil, response.Error
	}
	m := response.Message
	stored := &natsjs.RawStreamMsg{Subject: m.Subject, Sequence: m.Seq, Data: m.Data}
	if len(m.Hdrs) > 0 {
		stored.Header, err = nats.DecodeHeadersMsg(m.Hdrs)
	}
	return stored, err
}

// last returns the newest message on a subject, or an empty one at sequence zero.
func (s stream) last(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	m, err := s.get(ctx, query{Last: subject})
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return &natsjs.RawStreamMsg{}, nil
	}
	return m, err
}

func (s stream) lastOn(ctx context.Context, subject string) (uint64, error) {
	m, err := s.last(ctx, subject)
	if err != nil {
		return 0, err
	}
	return m.Sequence, nil
}

func (s stream) info(ctx context.Context) (*natsjs.StreamInfo, error) {
	handle, err := s.p.js.Stream(ctx, s.name)
	if err != nil {
		return nil, err
	}
	return handle.CachedInfo(), nil
}

func (s stream) consumer(ctx context.Context, name string) (*natsjs.ConsumerInfo, error) {
	handle, err := s.p.js.Consumer(ctx, s.name, name)
	if err != nil {
		return nil, err
	}
	return handle.CachedInfo(), nil
}

// missing reports whether err says that a consumer or its stream does not exist.
func missing(err error) bool {
	return errors.Is(err, natsjs.ErrConsumerNotFound) || errors.Is(err, natsjs.ErrStreamNotFound)
}
