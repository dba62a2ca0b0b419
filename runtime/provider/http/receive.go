package http

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/http/httpbinding"
)

// exchange is a webhook that waits for its answer.
type exchange struct {
	id string
	// outcomes gets one from each subscriber. It is nil for a success.
	outcomes chan *provider.Refusal
	reply    atomic.Pointer[reply]
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// webhookDelivery is a webhook as one subscriber has it. Its lease ends with the request.
type webhookDelivery struct {
	message  provider.Incoming
	lease    context.Context
	exchange *exchange
	taker    *subscriber
}

func (d *webhookDelivery) Message() *provider.Incoming { return &d.message }
func (d *webhookDelivery) Lease() context.Context      { return d.lease }
func (d *webhookDelivery) Ack()                        { d.settle(nil) }
func (d *webhookDelivery) Refuse(r provider.Refusal)   { d.settle(&r) }

// settle frees the webhook's room. The end of the request does not, since the bus may still hold the body.
func (d *webhookDelivery) settle(outcome *provider.Refusal) {
	d.taker.Release(len(d.message.Body))
	d.exchange.outcomes <- outcome
}

// receive answers with success only after every one of the takers has handled the webhook.
func (s *Server) receive(w http.ResponseWriter, r *http.Request, takers []*subscriber) *problem {
	ctx, cancel := context.WithTimeout(r.Context(), s.options.Timeout)
	defer cancel()
	if p := s.checkRequest(r, takers); p != nil {
		return p
	}
	body, p := s.readBody(w, r)
	if p != nil {
		return p
	}
	if err := s.signers.verify(r.Header, body); err != nil {
		return &problem{Status: http.StatusUnauthorized, Detail: "signature: " + err.Error()}
	}
	header := s.headerOfEvent(r)

	x := &exchange{id: rand.Text(), outcomes: make(chan *provider.Refusal, len(takers))}
	s.exchanges.Store(x.id, x)
	defer s.exchanges.Delete(x.id)
	if !reserve(takers, len(body)) {
		return unavailable(time.Second)
	}
	for _, sub := range takers {
		detach := context.AfterFunc(sub.Lease, cancel)
		defer detach()
		m := readMessage(header, body, httpbinding.Of(sub.Channel))
		m.Address, _ = addressAt(sub.Address, pathOf(r.URL.Path))
		m.Peer = x.id
		in := provider.Incoming{Message: m, Deliveries: 1, UniqueID: s.signers.coversIDAlone(header)}
		sub.Deliver(&webhookDelivery{in, ctx, x, sub})
	}
	if p := x.await(ctx, len(takers)); p != nil {
		return p
	}
	x.answer(w)
	return nil
}

// reserve takes room with all the takers, or with none.
func reserve(takers []*subscriber, size int) bool {
	for i, sub := range takers {
		if !sub.Reserve(size) {
			for _, earlier := range takers[:i] {
				earlier.Release(size)
			}
			return false
		}
	}
	return true
}

func (s *Server) checkRequest(r *http.Request, takers []*subscriber) *problem {
	if err := s.origins.Check(r); err != nil {
		return &problem{Status: http.StatusForbidden, Detail: "pages of this site may not send events"}
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return &problem{Status: http.StatusUnsupportedMediaType, Detail: "the body may not be compressed"}
	}
	for _, sub := range takers {
		operation := provider.BindingOf[httpbinding.Operation](sub.Bindings)
		if err := web.CheckFields(r.URL.Query(), r.Header, operation.Query, operation.Headers); err != nil {
			return &problem{Status: http.StatusBadRequest, Detail: err.Error()}
		}
	}
	return nil
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *problem) {
	limit := int64(s.options.MaxMessageSize)
	tooLarge := &problem{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("the limit is %d bytes", limit)}
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	// Where middleware hides the connection, the http.Server's own timeout applies.
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(time.Now().Add(s.options.Timeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, &problem{Status: http.StatusRequestTimeout, Detail: "the body did not arrive whole"}
	}
	_ = controller.SetReadDeadline(time.Time{})
	return body, nil
}

// headerOfEvent returns a request's header with its id, and without an API key.
func (s *Server) headerOfEvent(r *http.Request) http.Header {
	header := r.Header.Clone()
	s.signers.adoptID(header)
	for _, scheme := range s.security {
		if scheme.Type == "httpApiKey" && scheme.In == "header" {
			header.Del(scheme.Name)
		}
	}
	return header
}

// await returns nil once all the takers that have a handler for it have succeeded.
// A failure that is worth a retry wins over a final one.
func (x *exchange) await(ctx context.Context, takers int) *problem {
	var worst *problem
	untaken := 0
	for range takers {
		var refusal *provider.Refusal
		select {
		case refusal = <-x.outcomes:
		case <-ctx.Done():
			if len(x.outcomes) == 0 {
				return unavailable(0)
			}
			refusal = <-x.outcomes
		}
		switch {
		case refusal == nil:
		case refusal.Untaken:
			untaken++
		case worst == nil || refusal.Reason == "":
			worst = problemOf(refusal)
		}
	}
	if untaken == takers {
		return unavailable(0) // the subscription to its message may be starting or stopping
	}
	return worst
}

// problemOf tells the sender what is wrong with its event, and nothing of a handler's error.
func problemOf(r *provider.Refusal) *problem {
	switch r.Reason {
	case "":
		return unavailable(r.RetryAfter)
	case provider.ReasonPermanent:
		return &problem{Status: http.StatusUnprocessableEntity}
	}
	p := &problem{Status: http.StatusBadRequest, Detail: r.Err.Error()}
	if invalid, ok := errors.AsType[*event.ValidationError](r.Err); ok {
		p.Pointer = invalid.Pointer
	}
	return p
}

func (x *exchange) answer(w http.ResponseWriter) {
	reply := x.reply.Load()
	if reply == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	maps.Copy(w.Header(), reply.header)
	w.WriteHeader(reply.status)
	_, _ = w.Write(reply.body) // it fails only if the sender has gone
}
