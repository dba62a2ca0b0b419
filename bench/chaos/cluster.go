package main

import (
	"flag"
	"syscall"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/broker"
)

// The scenarios in this file take a node of a cluster away.

// busyNode returns a node whose death is felt. On NATS that is the leader of the
// events' stream. On the other clusters the nodes take turns.
func (t *trial) busyNode(turn int) int {
	if t.kind == broker.NATSCluster {
		return t.natsAdmin().leader(eventStream)
	}
	return turn % t.broker.Nodes()
}

func (t *trial) killNode(node int) {
	t.log.Info("killing a node", "node", node)
	t.broker.Kill(node)
}

func clusterDefault(*flag.FlagSet) func(*trial) {
	return func(t *trial) {
		t.pub.publish(t.pub.events(1000, 100)...)
		t.killNode(t.busyNode(0))
		t.launchWorker(behavior{})
		t.pub.publish(t.pub.events(100, 100)...)
		// Dead letters must work without the node too.
		t.pub.publish(t.pub.event("poison", refused))
	}
}

func clusterUpgrade(*flag.FlagSet) func(*trial) {
	return func(t *trial) {
		admin := t.natsAdmin()
		// This is what a deployment that began on one server has.
		admin.setReplicas(companionStream, 1)
		admin.setReplicas(eventStream, 1)
		admin.setReplicas(eventStream, 3)

		t.startWorker(behavior{})
		t.startWorker(behavior{})
		stop := t.pub.flow(20 * time.Millisecond)
		t.requireHandled(200)
		t.report("companionReplicas", admin.awaitReplicas(companionStream))
		t.killNode(admin.leader(companionStream))
		from := time.Now()
		// A lease that was taken before the kill must not be what keeps the group going.
		t.endWorker(t.busyWorker(), syscall.SIGKILL)
		t.requireHandled(200)
		t.report("pause", t.ledger.longestPause(from))
		stop()
		t.pub.publish(t.pub.event("poison", refused))
	}
}

func clusterFault(flags *flag.FlagSet) func(*trial) {
	fault := choiceFlag(flags, "fault", "kill or freeze a node, or cut or delay the working instance's link to it", "kill", "freeze", "hole", "delay")
	of := choiceFlag(flags, "of", "what that node leads", string(eventStream), string(groupConsumer), string(companionStream))
	length := flags.Duration("for", 40*time.Second, "the least time that the fault lasts; a kill is for good")
	delay := flags.Duration("delay", 700*time.Millisecond, "each way, for -fault delay")
	standbys := flags.Int("standbys", 2, "instances beside the working one")
	maxPause := flags.Duration("max-pause", 15*time.Second, "the longest that handling may stop")
	return func(t *trial) {
		const work = 2 * time.Millisecond
		cluster := t.broker.(*broker.Embedded)
		victim := t.natsAdmin().leader(natsResource(*of))
		// The working instance starts on the victim, and so does the publisher unless only a link fails.
		url := cluster.NodeURL(victim)
		var link *proxy
		if *fault == "hole" || *fault == "delay" {
			link = t.startProxy(url)
			url = link.url
		} else {
			t.pub.bus = t.connect(url)
		}
		t.startWorker(behavior{Work: work, URL: url})
		stop := t.pub.flow(10 * time.Millisecond)
		t.requireHandled(300)
		for range *standbys {
			t.startWorker(behavior{Work: work})
		}

		from := time.Now()
		t.log.Info("inflicting a fault", "fault", *fault, "node", victim)
		repair := func() {}
		switch *fault {
		case "kill":
			cluster.Kill(victim)
		case "freeze":
			cluster.Signal(victim, syscall.SIGSTOP)
			repair = func() { cluster.Signal(victim, syscall.SIGCONT) }
		case "hole":
			link.hole.Store(true)
			repair = func() { link.hole.Store(false) }
		case "delay":
			link.delay.Store(int64(*delay))
			repair = func() { link.delay.Store(0) }
		}
		t.watch(*length)
		// Work must resume while the fault lasts, unless the only instance is cut off.
		if *fault != "hole" || *standbys > 0 {
			t.requireHandled(200)
		}
		repair()
		t.requireCaughtUp()
		t.requireHandled(1000)
		pause := t.ledger.longestPause(from)
		t.report("pause", pause)
		t.report("publishWait", stop())
		if pause > *maxPause {
			t.fail("handling stopped for %v, and may for %v", pause, *maxPause)
		}
	}
}
