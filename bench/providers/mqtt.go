package main

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	paho3 "github.com/eclipse/paho.mqtt.golang"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

const topic = "raw"

func hostOf(address string) string { return must.Get(url.Parse(address)).Host }

// rawMQTT5 uses QoS 1 and a persistent session, as evgen does.
func rawMQTT5(r *round) {
	connect := func(id string, clean bool, handled func()) *paho.Client {
		c := paho.NewClient(paho.ClientConfig{
			Conn: packets.NewThreadSafeConn(must.Get(net.Dial("tcp", hostOf(r.url)))),
			OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(paho.PublishReceived) (bool, error) {
				handled()
				return true, nil
			}},
		})
		must.Get(c.Connect(ctx, &paho.Connect{ClientID: id, CleanStart: clean, KeepAlive: 30, Properties: &paho.ConnectProperties{
			SessionExpiryInterval: new(uint32(3600)), ReceiveMaximum: new(uint16(prefetch)),
		}}))
		return c
	}
	reader := connect("reader", true, nil)
	must.Get(reader.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: topic, QoS: 1}}}))
	must.Do(reader.Disconnect(&paho.Disconnect{}))

	writer := connect("writer", true, nil)
	properties := &paho.PublishProperties{ContentType: "application/json"}
	for attribute, value := range envelope {
		properties.User.Add(attribute, value)
	}
	single := func() {
		must.Get(writer.Publish(ctx, &paho.Publish{Topic: topic, QoS: 1, Properties: properties, Payload: body}))
	}
	// This client reports an outcome only to a caller that waits, and Mosquitto takes 20 at a time.
	batch := func(n int) {
		var sent atomic.Int64
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				for sent.Add(1) <= int64(n) {
					single()
				}
			})
		}
		callers.Wait()
	}
	r.brokerJobs(single, batch, func(handled func()) { reader = connect("reader", false, handled) })
	must.Do(writer.Disconnect(&paho.Disconnect{}))
	must.Do(reader.Disconnect(&paho.Disconnect{}))
}

func rawMQTT3(r *round) {
	await := func(t paho3.Token) {
		t.Wait()
		must.Do(t.Error())
	}
	connect := func(id string, clean bool, handled func()) paho3.Client {
		c := paho3.NewClient(paho3.NewClientOptions().AddBroker("tcp://" + hostOf(r.url)).SetClientID(id).SetCleanSession(clean).
			SetDefaultPublishHandler(func(paho3.Client, paho3.Message) { handled() }))
		await(c.Connect())
		return c
	}
	const patience = 1000 // milliseconds
	connect("reader", true, nil).Disconnect(patience)
	reader := connect("reader", false, nil)
	await(reader.Subscribe(topic, 1, nil))
	reader.Disconnect(patience)

	writer := connect("writer", true, nil)
	tokens := make([]paho3.Token, batchSize)
	batch := func(n int) {
		for i := range n {
			tokens[i] = writer.Publish(topic, 1, false, body)
		}
		for _, t := range tokens[:n] {
			await(t)
		}
	}
	r.brokerJobs(func() { batch(1) }, batch, func(handled func()) { reader = connect("reader", false, handled) })
	writer.Disconnect(patience)
	reader.Disconnect(patience)
}
