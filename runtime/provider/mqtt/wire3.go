package mqtt

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type wire3 struct {
	socket *providerkit.Conn
	client paho.Client
}

func connect3(socket *providerkit.Conn, h hello) (connection, error) {
	options := paho.NewClientOptions().AddBroker("tcp://" + socket.RemoteAddr().String()).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return socket, nil }).
		SetProtocolVersion(4).SetClientID(h.id).SetUsername(h.user).SetPassword(h.password).
		SetCleanSession(!h.persistent).SetKeepAlive(h.keepAlive).SetPingTimeout(max(h.keepAlive, 10*time.Second)).
		SetAutoReconnect(false).SetAutoAckDisabled(true).
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			h.receive(&packet{
				Message: provider.Message{Address: m.Topic(), Body: m.Payload()},
				qos:     m.Qos(), retain: m.Retained(), id: m.MessageID(), again: m.Duplicate(),
			})
		}).
		// The client's store would hold each message until an ack that it never sees.
		SetStore(noStore{})
	if will := h.will; will != nil {
		options.SetBinaryWill(will.Address, will.Body, will.qos, will.retain)
	}
	w := &wire3{socket: socket, client: paho.NewClient(options)}
	token := w.client.Connect()
	if token.Wait(); token.Error() != nil {
		return connection{}, token.Error()
	}
	return connection{Conn: socket, wire: w, resumed: token.(*paho.ConnectToken).SessionPresent(), maxPacket: protocolMaxPacket}, nil
}

// begin starts a call. The client can block in one for long if the connection ends under it.
func (w *wire3) begin(ctx context.Context, call func() paho.Token) (paho.Token, error) {
	started := make(chan paho.Token, 1)
	go func() { started <- call() }()
	select {
	case token := <-started:
		return token, nil
	case <-w.socket.Context().Done():
		return nil, providerkit.ErrLost
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *wire3) await(ctx context.Context, token paho.Token) (err error) {
	select {
	case <-token.Done():
	case <-w.socket.Context().Done():
		err = providerkit.ErrLost
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-token.Done():
		return token.Error()
	default:
		return err
	}
}

func (w *wire3) send(ctx context.Context, p *packet) (receipt, error) {
	topic, qos, retain, body := p.Address, p.qos, p.retain, bytes.Clone(p.Body)
	token, err := w.begin(ctx, func() paho.Token { return w.client.Publish(topic, qos, retain, body) })
	if err != nil {
		return nil, providerkit.Unknown(err)
	}
	return func(ctx context.Context) error {
		if err := w.await(ctx, token); err != nil {
			return providerkit.Unknown(err)
		}
		return nil
	}, nil
}

func (w *wire3) subscribe(ctx context.Context, filter string, qos byte, _ retainHandling) error {
	token, err := w.begin(ctx, func() paho.Token { return w.client.Subscribe(filter, qos, nil) })
	if err == nil {
		err = w.await(ctx, token)
	}
	if err == nil && token.(*paho.SubscribeToken).Result()[filter] > 2 {
		return fmt.Errorf("the broker refused the filter %s", filter)
	}
	return err
}

func (w *wire3) unsubscribe(ctx context.Context, filter string) error {
	token, err := w.begin(ctx, func() paho.Token { return w.client.Unsubscribe(filter) })
	if err != nil {
		return err
	}
	return w.await(ctx, token)
}

// ack writes to the socket itself: through the client, a later goodbye could overtake it.
func (w *wire3) ack(id uint16, qos byte) {
	var p packets.ControlPacket = &packets.PubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Puback}, MessageID: id}
	if qos == 2 {
		p = &packets.PubrecPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrec}, MessageID: id}
	}
	_ = p.Write(w.socket) // a lost ack repeats the message
}

func (w *wire3) disconnect() { w.client.Disconnect(1000) }

// noStore keeps nothing: a connection is never resumed from the client's side.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}
