package jetstream

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// stream is JetStream's API for one stream. Its leader answers every call.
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
	type stored struct {
		Subject    string
		Seq        uint64
		Time       time.Time
		Hdrs, Data []byte
	}
	response, err := call[struct{ Message stored }](ctx, s.p, "STREAM.MSG.GET."+s.name, q)
	if err != nil {
		return nil, err
	}
	m := response.Message
	msg := &natsjs.RawStreamMsg{Subject: m.Subject, Sequence: m.Seq, Time: m.Time, Data: m.Data}
	if len(m.Hdrs) > 0 {
		msg.Header, err = nats.DecodeHeadersMsg(m.Hdrs)
	}
	return msg, err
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
	info, err := call[natsjs.StreamInfo](ctx, s.p, "STREAM.INFO."+s.name, nil)
	if err == nil {
		s.p.streams.saw(s.name)
	}
	return info, err
}

// subjects counts the stored messages of each subject that matches filter.
func (s stream) subjects(ctx context.Context, filter string) (map[string]uint64, error) {
	type request struct {
		Filter string `json:"subjects_filter"`
		Offset int    `json:"offset"`
	}
	type page struct {
		State natsjs.StreamState
		Total int
	}
	counts := map[string]uint64{}
	for offset := 0; ; {
		response, err := call[page](ctx, s.p, "STREAM.INFO."+s.name, request{Filter: filter, Offset: offset})
		if err != nil {
			return nil, err
		}
		maps.Copy(counts, response.State.Subjects)
		offset += len(response.State.Subjects)
		if offset >= response.Total || len(response.State.Subjects) == 0 {
			return counts, nil
		}
	}
}

func (s stream) update(ctx context.Context, config natsjs.StreamConfig) (*natsjs.StreamInfo, error) {
	return call[natsjs.StreamInfo](ctx, s.p, "STREAM.UPDATE."+s.name, config)
}

func (s stream) consumer(ctx context.Context, name string) (*natsjs.ConsumerInfo, error) {
	return call[natsjs.ConsumerInfo](ctx, s.p, "CONSUMER.INFO."+s.name+"."+name, nil)
}

// consumerAction says whether a consumer that is written must be new, or must exist.
type consumerAction string

const (
	createConsumer consumerAction = "create"
	updateConsumer consumerAction = "update"
)

func (s stream) writeConsumer(ctx context.Context, action consumerAction, config natsjs.ConsumerConfig) (*natsjs.ConsumerInfo, error) {
	type request struct {
		Stream string                `json:"stream_name"`
		Config natsjs.ConsumerConfig `json:"config"`
		Action consumerAction        `json:"action"`
	}
	endpoint := "CONSUMER.CREATE." + s.name + "." + config.Name
	if config.FilterSubject != "" {
		endpoint += "." + config.FilterSubject
	}
	return call[natsjs.ConsumerInfo](ctx, s.p, endpoint, request{Stream: s.name, Config: config, Action: action})
}

func (s stream) deleteConsumer(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, s.p, "CONSUMER.DELETE."+s.name+"."+name, nil)
	return err
}
