package cloudevents_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"
	"github.com/nats-io/nats.go"
	"github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

// frame is a message as a broker's own client sees it.
type frame struct {
	contentType string
	headers     map[string]string
	body        []byte
}

// client reaches a broker with none of evgen's code.
type client struct {
	url  string
	send func(ctx context.Context, address string, f frame) error
	// listen is live on return.
	listen func(ctx context.Context, address string, got chan<- frame) error
}

func natsClient(t *testing.T) client {
	server := natstest.Run(t)
	conn := must(nats.Connect(server.URL()))
	t.Cleanup(conn.Close)
	return client{
		url: server.URL(),
		send: func(_ context.Context, address string, f frame) error {
			m := &nats.Msg{Subject: address, Data: f.body, Header: nats.Header{}}
			for name, value := range f.headers {
				m.Header.Set(name, value)
			}
			if strings.HasPrefix(f.contentType, "application/cloudevents") {
				m.Header.Set("Content-Type", f.contentType)
			} else {
				m.Header.Set("ce-datacontenttype", f.contentType)
			}
			return conn.PublishMsg(m)
		},
		listen: func(_ context.Context, address string, got chan<- frame) error {
			must(conn.Subscribe(address, func(m *nats.Msg) {
				f := frame{m.Header.Get("ce-datacontenttype"), map[string]string{}, m.Data}
				if m.Header.Get("ce-specversion") == "" {
					f.contentType = m.Header.Get("Content-Type")
				}
				for name := range m.Header {
					f.headers[name] = m.Header.Get(name)
				}
				delete(f.headers, "ce-datacontenttype")
				got <- f
			}))
			return conn.Flush()
		},
	}
}

func kafkaClient(t *testing.T) client {
	cluster := must(kafkatest.Start(kafkatest.Options{}))
	t.Cleanup(cluster.Close)
	producer := must(kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...)))
	t.Cleanup(producer.Close)
	return client{
		url: cluster.URL(),
		send: func(ctx context.Context, address string, f frame) error {
			r := &kgo.Record{Topic: address, Value: f.body, Headers: []kgo.RecordHeader{{Key: "content-type", Value: []byte(f.contentType)}}}
			for name, value := range f.headers {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
			}
			return producer.ProduceSync(ctx, r).FirstErr()
		},
		listen: func(ctx context.Context, address string, got chan<- frame) error {
			consumer := must(kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...), kgo.ConsumeTopics(address)))
			go func() {
				defer consumer.Close()
				for r := range consumer.PollRecords(ctx, 1).RecordsAll() {
					f := frame{headers: map[string]string{}, body: r.Value}
					for _, h := range r.Headers {
						f.headers[h.Key] = string(h.Value)
					}
					f.contentType = f.headers["content-type"]
					got <- f
				}
			}()
			return nil
		},
	}
}

func amqpClient(t *testing.T) client {
	server, err := amqptest.Start()
	amqptest.Require(t, err)
	t.Cleanup(server.Close)
	conn := must(amqp091.Dial(server.URL()))
	t.Cleanup(func() { conn.Close() })
	channel := must(conn.Channel())
	return client{
		url: server.URL(),
		send: func(ctx context.Context, address string, f frame) error {
			p := amqp091.Publishing{ContentType: f.contentType, Headers: amqp091.Table{}, Body: f.body}
			for name, value := range f.headers {
				// The binding's other spelling, which a consumer should accept too.
				p.Headers[strings.Replace(name, "cloudEvents_", "cloudEvents:", 1)] = value
			}
			return channel.PublishWithContext(ctx, "amq.topic", address, true, false, p)
		},
		listen: func(_ context.Context, address string, got chan<- frame) error {
			queue := must(channel.QueueDeclare("", false, true, true, false, nil))
			deliveries := must(channel.Consume(queue.Name, "", true, true, false, false, nil))
			go func() {
				for d := range deliveries {
					f := frame{d.ContentType, map[string]string{}, d.Body}
					for name, value := range d.Headers {
						f.headers[name] = fmt.Sprint(value)
					}
					got <- f
				}
			}()
			return channel.QueueBind(queue.Name, address, "amq.topic", false, nil)
		},
	}
}

func mqttClient(t *testing.T) client {
	server := mqtttest.Run(t)
	_, host, _ := strings.Cut(server.URL(), "://")
	conn := paho.NewClient(paho.ClientConfig{Conn: must(net.Dial("tcp", host))})
	must(conn.Connect(t.Context(), &paho.Connect{ClientID: "stranger", CleanStart: true}))
	t.Cleanup(func() { _ = conn.Disconnect(&paho.Disconnect{}) })
	return client{
		url: server.URL(),
		send: func(ctx context.Context, address string, f frame) error {
			properties := &paho.PublishProperties{ContentType: f.contentType}
			for name, value := range f.headers {
				properties.User.Add(name, value)
			}
			_, err := conn.Publish(ctx, &paho.Publish{Topic: address, QoS: 1, Payload: f.body, Properties: properties})
			return err
		},
		listen: func(ctx context.Context, address string, got chan<- frame) error {
			conn.AddOnPublishReceived(func(r paho.PublishReceived) (bool, error) {
				f := frame{r.Packet.Properties.ContentType, map[string]string{}, r.Packet.Payload}
				for _, u := range r.Packet.Properties.User {
					f.headers[u.Key] = u.Value
				}
				if r.Packet.Topic == address {
					got <- f
				}
				return true, nil
			})
			_, err := conn.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: address, QoS: 1}}})
			return err
		},
	}
}
