package kafka

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	victimHosts = "EVGEN_KAFKA_VICTIM_HOSTS"
	victimTopic = "EVGEN_KAFKA_VICTIM_TOPIC"
)

// runVictim is a consumer process that the message "poison" kills. Like the bus,
// it leaves a trace before it tries a message that has had two deliveries.
func runVictim(hosts []string, topic string) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	p, err := Dial(ctx, provider.Config{Hosts: hosts})
	check(err)
	channel := &provider.Channel{Address: topic}
	deliveries := make(chan provider.Delivery, 10)
	_, err = p.Subscribe(ctx, provider.Subscription{
		Channel: channel, Address: channel.Template(), Group: topic, AckWait: time.Second, MaxPending: cap(deliveries),
	}, func(d provider.Delivery) { deliveries <- d })
	check(err)
	for d := range deliveries {
		m, trials := d.Message(), 0
		if m.Deliveries > 2 {
			trials, err = d.(provider.CrashCounter).RaiseCrashCount(ctx)
			check(err)
		}
		if string(m.Body) == "poison" {
			fmt.Printf("deliveries=%d trials=%d", m.Deliveries, trials)
			self, err := os.FindProcess(os.Getpid())
			check(err)
			check(self.Kill())
			select {}
		}
		d.Ack()
	}
}

func TestDeliveriesAndTrialsAreCountedThroughCrashes(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	r.publish(c, channel, "healthy", "poison")
	var lives []string
	for range 4 {
		victim := exec.CommandContext(r.ctx, os.Args[0])
		victim.Env = append(os.Environ(), victimHosts+"="+strings.Join(r.hosts, ","), victimTopic+"="+channel.Address)
		victim.Stderr = t.Output()
		last, _ := victim.Output()
		lives = append(lives, string(last))
	}
	r.equal(lives, "deliveries=1 trials=0", "deliveries=2 trials=0", "deliveries=3 trials=1", "deliveries=4 trials=2")

	s := r.group(channel)
	s.Group = channel.Address
	if lag := r.lag(c, s); lag != 1 {
		t.Errorf("lag %d, want 1: a trial makes earlier acks durable", lag)
	}
}

func TestARaiseThatIsNotConfirmedCountsNoCrash(t *testing.T) {
	d := &delivery{deliveries: 3, raising: true}
	p := &partition{next: 1}
	p.held.PushBack(d)
	if got := p.progress().spans[0].crashes; got != 1 {
		t.Errorf("the commit of a raise has the count %d", got)
	}
	p.ended = true
	if got := p.progress().spans[0].crashes; got != 0 {
		t.Errorf("the last commit before a rebalance has the count %d", got)
	}
}
