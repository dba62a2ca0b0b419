package kafka

import (
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// OnBrokerConnect is the client's hook. The client itself retries a connection in silence.
func (n *session) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, connection net.Conn, err error) {
	n.health.noteConnect(broker.NodeID, err)
	if err != nil {
		n.topicWatch.runBy(nextTick(retryInterval))
		return
	}
	n.joinConnections.noteConnect(broker.NodeID, connection)
}

// OnBrokerWrite is the client's hook for a request that it has sent.
func (n *session) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	isJoin := key == kmsg.JoinGroup.Int16()
	if isJoin {
		n.settled.Store(noGeneration)
	}
	n.joinConnections.noteWrite(broker.NodeID, isJoin)
}

// joinConnections finds the two connections that a client needs only to get into
// its group: one to a seed broker, and one for the join. They are half of a
// member's connections, and the client would keep them for up to a minute. If
// one is closed while it is needed, the client opens another.
type joinConnections struct {
	mu sync.Mutex
	// unused has each broker's newest connection, until the request for which it was opened.
	unused     map[int32]net.Conn
	seed, join net.Conn
}

func (c *joinConnections) noteConnect(broker int32, connection net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isSeed := broker < 0; isSeed {
		c.seed = connection
	} else {
		c.unused[broker] = connection
	}
}

func (c *joinConnections) noteWrite(broker int32, isJoin bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if connection := c.unused[broker]; connection != nil && isJoin {
		c.join = connection
	}
	delete(c.unused, broker)
}

// close closes the connection in one of c's fields.
func (c *joinConnections) close(connection *net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *connection != nil {
		_ = (*connection).Close() // the client may have closed it
		*connection = nil
	}
}

func (c *joinConnections) closeSeed() { c.close(&c.seed) }

func (c *joinConnections) closeJoin() { c.close(&c.join) }
