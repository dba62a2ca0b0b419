package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/evgen-dev/evgen/bench/internal/broker"
)

// scenario is one kind of fault, and what must hold through it. After it has
// played, the trial judges the ledger, so each also promises no loss and order.
type scenario struct {
	name, promise string
	// setUp declares the scenario's flags, and returns the function that plays it.
	setUp          func(*flag.FlagSet) func(*trial)
	brokers        []broker.Kind
	defaultBrokers string
	// takesPlain is true if it can also run on events with no key.
	takesPlain bool
}

var (
	clusters    = []broker.Kind{broker.NATSCluster, broker.KafkaCluster, broker.RabbitCluster}
	natsCluster = []broker.Kind{broker.NATSCluster}
	// MQTT keeps no count of attempts through a restart, so there a crash is blamed on no event.
	countingCrashes = append([]broker.Kind{broker.NATS, broker.Kfake, broker.Rabbit, broker.Redis}, clusters...)
	anyBroker       = append([]broker.Kind{broker.NATS, broker.Kfake, broker.Rabbit, broker.Mosquitto, broker.Redis}, clusters...)
)

// The first is the default.
var scenarios = []scenario{
	{"chaos", "nothing is lost or reordered while handlers fail, consumers come and go, and brokers die", chaos, anyBroker, "nats,kfake", false},
	{"cluster-default", "confirmed events outlive a node", clusterDefault, clusters, "nats-cluster", false},
	{"cluster-upgrade", "a group outlives a node once an operator has raised its stream to three replicas", clusterUpgrade, natsCluster, "nats-cluster", false},
	{"cluster-fault", "work resumes soon after a node dies or freezes, or a link fails or slows", clusterFault, natsCluster, "nats-cluster", false},
	{"failover", "another instance takes over from one that is stopped or killed", failover, anyBroker, "nats", false},
	{"zombie", "a consumer that wakes from SIGSTOP starts no handler for what another has handled", zombie, anyBroker, "nats", false},
	{"memory", "memory is bounded under a backlog of large events", memory, anyBroker, "nats", false},
	{"poison", "an event that kills the process becomes the only dead letter", poison, countingCrashes, "nats", false},
	{"outage", "a downstream outage makes no dead letter", outage, anyBroker, "nats", true},
	{"restarts", "restarts are prompt, and cost an event neither speed nor attempts", restarts, anyBroker, "nats", true},
	{"hotkey", "a failing key holds back no other key", hotKey, anyBroker, "nats", false},
	{"deadkey", "a key waits behind its dead letter, through a restart, until a replay", deadKey, anyBroker, "nats", false},
	{"scaleout", "three instances of a keyed group handle 2.5 times as much as one", scaleOut, anyBroker, "nats", false},
}

func listScenarios() string {
	var list strings.Builder
	for _, s := range scenarios {
		fmt.Fprintf(&list, "  %-16s %s\n", s.name, s.promise)
	}
	return list.String()
}

// choiceFlag declares a flag that takes one of the choices, of which the first is the default.
func choiceFlag(flags *flag.FlagSet, name, usage string, choices ...string) *string {
	chosen := choices[0]
	list := strings.Join(choices, ", ")
	flags.Func(name, fmt.Sprintf("%s: %s (default %s)", usage, list, chosen), func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("use one of %s", list)
		}
		chosen = value
		return nil
	})
	return &chosen
}

// signals has the values of a -signal flag.
var signals = map[string]syscall.Signal{"term": syscall.SIGTERM, "kill": syscall.SIGKILL}
