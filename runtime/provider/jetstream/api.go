package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// JetStream's API is called directly, because a permission error can be matched
// to a request only by its subject, which nats.go does not tell.

// Error codes of the server that nats.go has no name for.
const (
	codeAccountResources  natsjs.ErrorCode = 10002
	codeClusterIncomplete natsjs.ErrorCode = 10004
	codeNoPeers           natsjs.ErrorCode = 10005
	codeClusterNotReady   natsjs.ErrorCode = 10008
	codeClusterNotLeader  natsjs.ErrorCode = 10009
	codeServerResources   natsjs.ErrorCode = 10023
	codeMaxStreams        natsjs.ErrorCode = 10027
	codeStorageExceeded   natsjs.ErrorCode = 10047
	codeSubjectOverlap    natsjs.ErrorCode = 10065
	codeNotClustered      natsjs.ErrorCode = 10074
	codeHeaderTooLarge    natsjs.ErrorCode = 10097
	codeMaxBytesRequired  natsjs.ErrorCode = 10113
	codeStreamOffline     natsjs.ErrorCode = 10118
	codeConsumerOffline   natsjs.ErrorCode = 10119
	codeNoTier            natsjs.ErrorCode = 10120
	codeAckPendingLimit   natsjs.ErrorCode = 10121
	codeMaxBytesTooLarge  natsjs.ErrorCode = 10122
	codeDuplicateInFlight natsjs.ErrorCode = 10158
	codeTooManyRequests   natsjs.ErrorCode = 10167
)

func hasCode(err error, codes ...natsjs.ErrorCode) bool {
	api, ok := errors.AsType[*natsjs.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

func isConflict(err error) bool {
	return hasCode(err, natsjs.JSErrCodeStreamWrongLastSequence, natsjs.JSErrCodeStreamWrongLastSequenceConstant)
}

// missing reports whether err says that a consumer or its stream does not exist.
func missing(err error) bool {
	return hasCode(err, natsjs.JSErrCodeConsumerNotFound, natsjs.JSErrCodeStreamNotFound)
}

// request sends msg and waits for its answer. It fails at once where the server forbids it.
func (p *Provider) request(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
	ctx, cancel := p.violations.guard(ctx, msg.Subject)
	defer cancel(nil)
	answer, err := p.nc.RequestMsgWithContext(ctx, msg)
	if cause := context.Cause(ctx); err != nil && forbidden(cause) {
		return nil, cause
	}
	return answer, err
}

// call makes one request of JetStream's API. body is sent as JSON, unless it is nil.
func call[Response any](ctx context.Context, p *Provider, endpoint string, body any) (*Response, error) {
	msg := &nats.Msg{Subject: p.api + endpoint}
	if body != nil {
		var err error
		msg.Data, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	answer, err := p.request(ctx, msg)
	if err != nil {
		return nil, err
	}
	var failure struct{ Error *natsjs.APIError }
	if json.Unmarshal(answer.Data, &failure) == nil && failure.Error != nil {
		return nil, failure.Error
	}
	response := new(Response)
	if err := json.Unmarshal(answer.Data, response); err != nil {
		return nil, fmt.Errorf("read the answer to %s: %w", msg.Subject, err)
	}
	return response, nil
}
