package amqp

import (
	"errors"
	"fmt"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

var errUnavailable = errors.New("the queue does not answer: most of its replicas may be down")

// watchQueue reports a quorum queue that has lost its majority, of which its consumers are not told.
// One with no leader answers that it has no consumers, as a busy one does now and then. A leader that
// is left alone answers as usual, but then a request that needs the cluster's majority gets no answer.
func (s *session) watchQueue(a *admin) error {
	const missesToReport, looksPerVote = 3, 6
	k := s.consumer
	interval := s.conn.amqp.Config.Heartbeat / 2
	report := func() {
		if s.lease.Err() == nil {
			k.sub.Monitor.Failing(queuePart, fmt.Errorf("%s: %w", k.queue.name, errUnavailable))
		}
	}
	misses := 0
	mayVote := k.queue.exchange != ""
	for looks := 1; providerkit.Sleep(s.lease, providerkit.UntilBeat(interval)) && !k.stopped.Load(); looks++ {
		if mayVote && looks%looksPerVote == 0 {
			overdue := time.AfterFunc(missesToReport*interval, report)
			err := a.askMajority(k.queue)
			overdue.Stop()
			mayVote = !channelRefusal(err)
		}
		q, err := a.inspect(k.queue.name)
		if forbidden(err) {
			return nil
		}
		if err == nil && q.Consumers > 0 {
			misses = 0
			k.sub.Monitor.Working(queuePart)
			continue
		}
		misses++
		if misses >= missesToReport {
			report()
		}
	}
	return nil
}

// askMajority removes a binding that does not exist, which changes nothing and needs most nodes to agree.
func (a *admin) askMajority(q queue) error {
	return a.do(func(ch *amqp091.Channel) error { return ch.QueueUnbind(q.name, "no such binding", q.exchange, nil) })
}
