package kafka

import (
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The client has no call that closes a connection or ends a fetch, so a session
// follows its connections through hooks, and closes some itself. That is always
// safe: the client takes it for a network fault, and opens another when it needs one.

// purpose is what the client has opened a connection for.
type purpose uint8

const (
	// forSeed and forJoin are needed only to get into a group. They would stay for up to a minute.
	forSeed purpose = iota
	forJoin
	forFetch
	// forUnknown holds until the first request.
	forUnknown
)

type connectionID struct {
	broker  int32
	purpose purpose
}

type connection struct {
	net.Conn
	lastRequest time.Time
}

// connections has those of a client's connections that its session may close.
type connections struct {
	mu   sync.Mutex
	open map[connectionID]*connection
}

func (c *connections) noteConnect(broker int32, opened net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := connectionID{broker, forUnknown}
	if broker < 0 {
		id.purpose = forSeed
	}
	c.open[id] = &connection{Conn: opened}
}

// noteRequest relies on a connection being followed by the request for which it was opened.
func (c *connections) noteRequest(broker int32, key kmsg.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	newest := c.open[connectionID{broker, forUnknown}]
	delete(c.open, connectionID{broker, forUnknown})

	id := connectionID{broker: broker}
	switch key {
	case kmsg.JoinGroup:
		id.purpose = forJoin
	case kmsg.Fetch:
		id.purpose = forFetch
	default:
		return
	}
	if newest != nil {
		c.open[id] = newest
	}
	if used := c.open[id]; used != nil {
		used.lastRequest = time.Now()
	}
}

// close closes the connections for a purpose that have had no request for at least quiet.
func (c *connections) close(p purpose, quiet time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, open := range c.open {
		if id.purpose == p && time.Since(open.lastRequest) >= quiet {
			_ = open.Close() // the client may have closed it
			delete(c.open, id)
		}
	}
}

// OnBrokerConnect is the client's hook. The client itself retries a connection in silence.
func (n *session) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, opened net.Conn, err error) {
	n.health.noteConnect(broker.NodeID, err)
	if err != nil {
		n.topicWatch.runBy(nextTick(retryInterval))
		return
	}
	n.connections.noteConnect(broker.NodeID, opened)
}

// OnBrokerWrite is the client's hook for a request that it has sent.
func (n *session) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	n.connections.noteRequest(broker.NodeID, kmsg.Key(key))
	switch kmsg.Key(key) {
	case kmsg.JoinGroup:
		n.settled.Store(noGeneration)
	case kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch:
		n.offsetsMoved.Store(true)
		n.hurryFetches() // a partition is left out of them until the answer
	}
}

// The client adds a partition only to its next fetch from the broker, and the
// open one may last for fetchWait. It does not say when the partition is ready.
const (
	hurryTime     = 2 * time.Second
	hurryInterval = 500 * time.Millisecond
)

// hurryFetches keeps fetches short for a while, so that a partition which is about to be ready does not wait.
func (n *session) hurryFetches() {
	n.hurryUntil.Store(new(time.Now().Add(hurryTime)))
	n.fetchCuts.runBy(time.Now().Add(hurryInterval / 2))
}

// cutFetches is the task that ends the fetches which are waiting for records.
func (n *session) cutFetches() {
	n.connections.close(forFetch, hurryInterval/2)
	if time.Now().Before(*n.hurryUntil.Load()) {
		n.fetchCuts.runBy(time.Now().Add(hurryInterval))
	}
}
