package jetstream

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Pull requests are made here because Consume and Messages of nats.go prefetch
// out of sight, where messages age and cannot be renewed, and Fetch cannot pipeline.

// The server cuts off a client that has 64 MB queued, so a connection asks for well under that at a time.
const (
	// pullBytes bounds one request, unless a single message is larger.
	pullBytes = 8 << 20
	// connectionBytes is divided among the subscriptions.
	connectionBytes = 16 << 20
	// parallelScanPulls bounds the requests of histories and listings.
	parallelScanPulls = 2
)

const (
	// pullMessages bounds what is requested and not yet received.
	pullMessages = 2048
	pullExpiry   = 5 * time.Second
)

// puller requests messages from one consumer, within that consumer's limits.
type puller struct {
	nc             *nats.Conn
	subject, inbox string
	batch, bytes   int
	expiry         time.Duration
}

func (p *Provider) newPuller(info *natsjs.ConsumerInfo, inbox string) puller {
	const overhead = 64 << 10 // subjects count too
	return puller{
		nc: p.nc, subject: p.api + "CONSUMER.MSG.NEXT." + info.Stream + "." + info.Name, inbox: inbox,
		batch:  atMost(pullMessages, info.Config.MaxRequestBatch),
		bytes:  atMost(max(pullBytes, int(p.nc.MaxPayload())+overhead), info.Config.MaxRequestMaxBytes),
		expiry: atMost(atMost(pullExpiry, info.Config.AckWait/2), info.Config.MaxRequestExpires),
	}
}

// pullShare returns the bytes that one subscription may ask for.
func (p *Provider) pullShare() int {
	return min(connectionBytes/max(int(p.streamReaders.Load()), 1), pullBytes)
}

func atMost[T int | time.Duration](v, limit T) T {
	if limit > 0 {
		return min(v, limit)
	}
	return v
}

// request asks for messages until the next beat, so that idle consumers renew their requests together.
func (p puller) request(n, bytes int) error {
	expiry := max(providerkit.UntilBeat(p.expiry), p.expiry/10)
	return p.nc.PublishRequest(p.subject, p.inbox, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, n, bytes, expiry))
}

// requestStored asks for what is there now. A notice always follows a short batch.
func (p puller) requestStored(n int) error {
	return p.nc.PublishRequest(p.subject, p.inbox, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, n, p.bytes))
}

// unfilled returns how many messages of a request that has ended were not sent.
func unfilled(notice *nats.Msg) (n int, ok bool) {
	n, err := strconv.Atoi(notice.Header.Get("Nats-Pending-Messages"))
	return n, err == nil
}

// leastSizeOfNext returns zero, unless a request has ended because the next message did not fit.
func leastSizeOfNext(notice *nats.Msg) int {
	left, err := strconv.Atoi(notice.Header.Get("Nats-Pending-Bytes"))
	if err != nil || notice.Header.Get("Description") != "Message Size Exceeds MaxBytes" {
		return 0
	}
	return left + 1
}

// refusal returns an error if a notice says that the consumer's limits allow no such request, or no next message.
func (p puller) refusal(notice *nats.Msg) error {
	reason := notice.Header.Get("Description")
	if strings.HasPrefix(reason, "Exceeded Max") {
		return fmt.Errorf("the server refused a pull request: %s", reason)
	}
	if leastSizeOfNext(notice) > p.bytes {
		return fmt.Errorf("the next message is larger than the %d bytes that a pull request may take; see the consumer's max_bytes", p.bytes)
	}
	return nil
}

// receipt is what the ack subject of a delivered message says.
type receipt struct {
	deliveries, sequence uint64
	// serial counts the consumer's deliveries, so a gap in it shows a lost one.
	serial, unixNano, remaining uint64
}

// parseReceipt reads $JS.ACK.[domain.account.]stream.consumer and the five numbers
// after it. Metadata of nats.go does the same with several allocations.
func parseReceipt(ackSubject string) (r receipt, err error) {
	rest := ackSubject
	for range receiptStart(ackSubject) {
		_, rest, _ = strings.Cut(rest, ".")
	}
	for _, field := range [...]*uint64{&r.deliveries, &r.sequence, &r.serial, &r.unixNano, &r.remaining} {
		var digits string
		digits, rest, _ = strings.Cut(rest, ".")
		*field, err = strconv.ParseUint(digits, 10, 64)
		if err != nil {
			return r, errors.New("a delivered message has no valid ack subject")
		}
	}
	return r, nil
}

// receiptStart returns the level at which an ack subject's numbers begin.
func receiptStart(ackSubject string) int {
	const shortDots, shortNames, longNames = 8, 4, 6
	if strings.Count(ackSubject, ".") == shortDots {
		return shortNames
	}
	return longNames
}
