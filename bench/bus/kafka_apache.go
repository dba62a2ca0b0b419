package main

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

// apacheBroker serves all rounds, since a JVM is slow to start and to warm up.
var apacheBroker *kafkatest.Apache

// useApache gives the round a broker with no topics. Its CPU time is not measured.
func (r *round) useApache() {
	if apacheBroker == nil {
		apacheBroker = must.Get(kafkatest.StartApache(kafkatest.ApacheOptions{Properties: map[string]string{
			"num.partitions":            "3", // as on kfake
			"auto.create.topics.enable": "false",
			"file.delete.delay.ms":      "0",
		}}))
	}
	r.url = apacheBroker.URL()

	client := r.kafka(kgo.MetadataMinAge(10 * time.Millisecond))
	defer client.Close()
	admin := kadm.NewClient(client)
	listTopics := func() []string { return must.Get(admin.ListTopics(ctx)).Names() }
	// The groups' commits go with the topics.
	must.Do(must.Get(admin.DeleteTopics(ctx, listTopics()...)).Error())
	for len(listTopics()) > 0 {
		time.Sleep(20 * time.Millisecond)
	}
}

func stopApache() {
	if apacheBroker != nil {
		apacheBroker.Close()
	}
}
