package site_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/paho"
	"github.com/nats-io/nats.go"
	"github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/net/html"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
	"github.com/evgen-dev/evgen/spec/diag"
)

// onWire is a message by the names that a page uses: "Address/Topic", "Headers/ce-id", "Body".
type onWire map[string]string

func (w onWire) set(name, value string) {
	if value != "" {
		w[name] = value
	}
}

// observer listens, with the broker's own client, where a page says that a message goes.
type observer func(t *testing.T, shown onWire) <-chan onWire

// TestRecordsAreWhatBrokersGet publishes each example with the real provider, and compares all that arrives with its page.
func TestRecordsAreWhatBrokersGet(t *testing.T) {
	file := system.File{Document: "testdata/wire.yaml"}
	files := build(t, file)
	doc := load(t, file).Applications[0].Document
	brokers := map[string]struct {
		title string
		start func(*testing.T) (string, observer)
	}{
		"nats": {"NATS", startNATS}, "kafka": {"Kafka", startKafka}, "rabbit": {"RabbitMQ", startRabbitMQ},
		"mqtt5": {"MQTT 5", startMQTT}, "mqtt3": {"MQTT 3.1.1", startMQTT}, "socket": {"WebSocket", startWebSocket},
		"hooks": {"HTTP", startHTTP}, "redis": {"Redis", startRedis},
	}
	for _, server := range doc.Servers {
		t.Run(server.Spec.Name, func(t *testing.T) {
			t.Parallel()
			broker := brokers[server.Spec.Name]
			url, observe := broker.start(t)
			p := connect(t, doc, server, url)
			for i, c := range doc.Channels {
				if c.Spec.Address == "" || len(c.Servers) > 0 && !strings.Contains(strings.Join(c.Servers, " "), server.Spec.Name) {
					continue
				}
				t.Run(c.Spec.Name, func(t *testing.T) {
					name := strings.ToLower(c.Messages[0].Info.Name)
					page := page(t, files, "messages/*/"+name+"*")
					shown := shownOn(t, page, broker.title)
					arrived := observe(t, shown)
					p.publish(t, i, page)
					select {
					case got := <-arrived:
						if got = p.withPlaceholders(got, shown); !maps.Equal(got, shown) {
							t.Errorf("the broker got\n%q\nand the page shows\n%q", got, shown)
						}
					case <-time.After(2 * time.Minute):
						t.Fatalf("nothing came where the page says: %q", shown)
					}
				})
			}
		})
	}
}

func shownOn(t *testing.T, page *html.Node, transport string) onWire {
	for _, record := range all(page, ".record") {
		if text(all(record, "strong")...) != transport {
			continue
		}
		shown := onWire{}
		for _, table := range all(record, "table") {
			for _, row := range all(table, "tr") {
				shown.set(text(all(table, "caption")...)+"/"+text(all(row, "th")...), text(all(row, "code")...))
			}
		}
		prefix := ""
		if match := regexp.MustCompile(`Before the body go the bytes (.*?),`).FindStringSubmatch(text(record)); match != nil {
			prefix = strings.Replace(match[1], "XX XX XX XX", "00 00 00 01", 1) + " "
		}
		shown.set("Body", prefix+text(all(record, ".body")...))
		return shown
	}
	t.Fatalf("the page has nothing for %s", transport)
	return nil
}

// publisher sends on a real connection, as generated code does.
type publisher struct {
	bus      *bus.Bus
	doc      *wire.Document
	channels []*live.Channel
	keys     *crypto.Keyring
}

func connect(t *testing.T, doc *wire.Document, server *wire.Server, url string) *publisher {
	p := &publisher{doc: doc, keys: crypto.Generate()}
	p.channels, _ = live.New(doc, new(diag.List)).All()
	var channels []*bus.Channel
	for _, c := range p.channels {
		channels = append(channels, &c.Channel)
	}
	options := []bus.Option{bus.WithKeys(p.keys), bus.WithPublishTimeout(2 * time.Minute)}
	if server.Speaks("kafka") {
		options = append(options, bus.WithSchemaRegistry(confluent.Config{URL: registrytest.New(t).URL}))
	}
	var err error
	p.bus, err = bus.Connect(t.Context(), generated.NewDocument(doc.Identity, channels, nil), server.Spec.At(url), options...)
	check(t, err)
	t.Cleanup(func() { check(t, p.bus.Close(context.Background())) })
	return p
}

const exampleID = "0b8f5c1e-7d42-4a96-9e31-6c2f8a5d4b70"

// publish sends the page's example on a channel. A request goes on waiting until the test ends.
func (p *publisher) publish(t *testing.T, channel int, page *html.Node) {
	c := p.channels[channel]
	m := c.Messages[0].(*generated.MessageOf[json.RawMessage, json.RawMessage])
	payload := json.RawMessage(text(all(page, "pre")[0]))
	params := map[string]json.RawMessage{"plain": []byte(`{"region":"eu"}`), "bound": []byte(`{"region":"eu","shop":"north"}`)}[c.Spec.Name]
	var headers json.RawMessage
	if c.Spec.Name == "plain" && p.bus.Capabilities().Headers {
		headers = []byte(`{"tenant":"acme","attempt":2}`)
	}
	envelope := bus.WithEnvelope(event.Envelope{ID: exampleID, Time: time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)})
	if c.Spec.Name == "request" {
		reply := &generated.Reply{Channel: &p.channels[channel+1].Channel}
		ended := make(chan error, 1)
		go func() {
			ended <- generated.Request(t.Context(), p.bus, &c.ChannelOf, m, reply, nil, &params, &headers, &payload, envelope)
		}()
		t.Cleanup(func() { t.Log("the request, which nobody answers, ended with:", <-ended) })
		return
	}
	_, err := generated.Publish(t.Context(), p.bus, &c.ChannelOf, m, &params, &headers, &payload, envelope)
	check(t, err)
}

// withPlaceholders replaces what differs from one real event to the next, as the page does.
func (p *publisher) withPlaceholders(got, shown onWire) onWire {
	for name, value := range shown {
		if value == "REPLY_ADDRESS" && got[name] != "" {
			got[name] = value
			if _, ok := got["Properties/message-id"]; ok {
				got["Properties/message-id"] = exampleID // a request that is given an id draws this one
			}
		}
	}
	body := got["Body"]
	encoded := regexp.MustCompile(`base64,([^"]+)`).FindStringSubmatch(body)
	switch {
	case p.keys.Sealed([]byte(body)):
		got["Body"] = "CIPHERTEXT"
	case encoded != nil:
		if sealed, _ := base64.StdEncoding.DecodeString(encoded[1]); p.keys.Sealed(sealed) {
			got["Body"] = strings.Replace(body, encoded[1], "BASE64_OF_CIPHERTEXT", 1)
		}
	case body != "" && body[0] < ' ':
		got["Body"] = fmt.Sprintf("% x", body)
	}
	return got
}

func startNATS(t *testing.T) (string, observer) {
	url := natstest.Run(t).URL()
	conn, err := nats.Connect(url)
	check(t, err)
	t.Cleanup(conn.Close)
	return url, func(t *testing.T, shown onWire) <-chan onWire {
		arrived := make(chan onWire, 1)
		_, err := conn.Subscribe(shown["Address/Subject"], func(m *nats.Msg) {
			got := onWire{"Address/Subject": m.Subject, "Body": string(m.Data)}
			if m.Header.Get("Nats-Msg-Id") == "" { // else it is for JetStream's acknowledgement
				got.set("Address/Reply subject", m.Reply)
			}
			for name := range m.Header {
				got["Headers/"+name] = m.Header.Get(name)
			}
			arrived <- got
		})
		check(t, err)
		check(t, conn.Flush())
		return arrived
	}
}

func startKafka(t *testing.T) (string, observer) {
	cluster, err := kafkatest.Start(kafkatest.Options{})
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster.URL(), func(t *testing.T, shown onWire) <-chan onWire {
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...), kgo.ConsumeTopics(shown["Address/Topic"]), kgo.MetadataMinAge(50*time.Millisecond))
		check(t, err)
		t.Cleanup(client.Close)
		arrived := make(chan onWire, 1)
		go func() {
			for len(arrived) == 0 && t.Context().Err() == nil {
				client.PollRecords(t.Context(), 1).EachRecord(func(r *kgo.Record) {
					got := onWire{"Address/Topic": r.Topic, "Body": string(r.Value)}
					got.set("Address/Key", string(r.Key))
					for _, h := range r.Headers {
						got["Headers/"+h.Key] = string(h.Value)
					}
					arrived <- got
				})
			}
		}()
		return arrived
	}
}

func startRabbitMQ(t *testing.T) (string, observer) {
	server, err := amqptest.Start()
	amqptest.Require(t, err)
	t.Cleanup(server.Close)
	conn, err := amqp091.Dial(server.URL())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return server.URL(), func(t *testing.T, shown onWire) <-chan onWire {
		channel, err := conn.Channel()
		check(t, err)
		queue := shown["Address/Routing key"]
		if exchange := shown["Address/Exchange"]; exchange != "" {
			own, err := channel.QueueDeclare("", false, true, true, false, nil)
			check(t, err)
			check(t, channel.QueueBind(own.Name, queue, exchange, false, nil))
			queue = own.Name
		}
		deliveries, err := channel.Consume(queue, "", true, false, false, false, nil)
		check(t, err)
		arrived := make(chan onWire, 1)
		go func() {
			d := <-deliveries
			got := onWire{"Address/Routing key": d.RoutingKey, "Properties/delivery-mode": fmt.Sprint(d.DeliveryMode), "Body": string(d.Body)}
			got.set("Address/Exchange", d.Exchange)
			for name, value := range map[string]string{
				"message-id": d.MessageId, "content-type": d.ContentType, "type": d.Type, "correlation-id": d.CorrelationId, "reply-to": d.ReplyTo,
				"expiration": d.Expiration, "priority": strings.TrimPrefix(fmt.Sprint(d.Priority), "0"), "app-id": d.AppId, "content-encoding": d.ContentEncoding,
			} {
				got.set("Properties/"+name, value)
			}
			for name, value := range d.Headers {
				got["Headers/"+name] = strings.Trim(fmt.Sprint(value), "[]")
			}
			arrived <- got
		}()
		return arrived
	}
}

func startMQTT(t *testing.T) (string, observer) {
	url := mqtttest.Run(t).URL()
	return url, func(t *testing.T, shown onWire) <-chan onWire {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "mqtt://"))
		check(t, err)
		arrived := make(chan onWire, 1)
		receive := func(received paho.PublishReceived) (bool, error) {
			m := received.Packet
			got := onWire{"Address/Topic": m.Topic, "Address/QoS": fmt.Sprint(m.QoS), "Address/Retain": strconv.FormatBool(m.Retain), "Body": string(m.Payload)}
			got.set("Properties/Content Type", m.Properties.ContentType)
			got.set("Properties/Response Topic", m.Properties.ResponseTopic)
			got.set("Properties/Correlation Data", string(m.Properties.CorrelationData))
			if format := *cmp.Or(m.Properties.PayloadFormat, new(byte)); format != 0 {
				got["Properties/Payload Format Indicator"] = fmt.Sprint(format)
			}
			for _, property := range m.Properties.User {
				got["User properties/"+property.Key] = property.Value
			}
			arrived <- got
			return true, nil
		}
		client := paho.NewClient(paho.ClientConfig{Conn: conn, OnPublishReceived: []func(paho.PublishReceived) (bool, error){receive}})
		_, err = client.Connect(t.Context(), &paho.Connect{ClientID: "observer", CleanStart: true})
		check(t, err)
		t.Cleanup(func() { _ = client.Disconnect(&paho.Disconnect{}) })
		_, err = client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: shown["Address/Topic"], QoS: 2, RetainAsPublished: true}}})
		check(t, err)
		return arrived
	}
}

func startRedis(t *testing.T) (string, observer) {
	server := redistest.Run(t)
	client := redis.NewClient(&redis.Options{Addr: server.Host()})
	t.Cleanup(func() { client.Close() })
	return server.URL(), func(t *testing.T, shown onWire) <-chan onWire {
		arrived := make(chan onWire, 1)
		if channel := shown["Address/Pub/Sub channel"]; channel != "" {
			subscription := client.Subscribe(t.Context(), channel)
			_, err := subscription.Receive(t.Context())
			check(t, err)
			go func() {
				if m, err := subscription.ReceiveMessage(t.Context()); err == nil {
					arrived <- withFrame(onWire{"Address/Pub/Sub channel": m.Channel}, []byte(m.Payload))
				}
			}()
			return arrived
		}
		go func() {
			for _, stream := range client.XRead(t.Context(), &redis.XReadArgs{Streams: []string{shown["Address/Stream"], "0"}}).Val() {
				fields := stream.Messages[0].Values
				got := withFrame(onWire{"Address/Stream": stream.Stream}, []byte(fields["__data__"].(string)))
				delete(fields, "__data__")
				for name, value := range fields {
					got["Address/Field "+name] = value.(string)
				}
				arrived <- got
			}
		}()
		return arrived
	}
}

// withFrame adds the headers and the body of a message in FastStream's binary format.
func withFrame(got onWire, frame []byte) onWire {
	headersOffset := binary.BigEndian.Uint32(frame[10:])
	bodyOffset := binary.BigEndian.Uint32(frame[14:])
	got["Body"] = string(frame[bodyOffset:])
	rest := frame[headersOffset+2 : bodyOffset]
	nextText := func() string {
		end := 2 + int(binary.BigEndian.Uint16(rest))
		text := string(rest[2:end])
		rest = rest[end:]
		return text
	}
	for len(rest) > 0 {
		name := nextText()
		got["Headers/"+name] = nextText()
	}
	return got
}

func startWebSocket(t *testing.T) (string, observer) {
	arrived := make(chan onWire, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		for err == nil {
			var body []byte
			if _, body, err = conn.Read(r.Context()); err == nil {
				arrived <- onWire{"Address/Path": r.URL.Path, "Body": string(body)}
			}
		}
	}))
	t.Cleanup(server.Close)
	return "ws" + strings.TrimPrefix(server.URL, "http"), func(*testing.T, onWire) <-chan onWire { return arrived }
}

func startHTTP(t *testing.T) (string, observer) {
	arrived := make(chan onWire, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := onWire{"Address/Method": r.Method, "Address/Path": r.URL.RequestURI(), "Body": string(body)}
		for _, transports := range []string{"Accept-Encoding", "Content-Length", "User-Agent"} {
			r.Header.Del(transports)
		}
		for name := range r.Header {
			got["Headers/"+strings.ToLower(name)] = r.Header.Get(name)
		}
		arrived <- got
	}))
	t.Cleanup(server.Close)
	return server.URL, func(*testing.T, onWire) <-chan onWire { return arrived }
}
