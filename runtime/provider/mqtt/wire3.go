package mqtt

import (
	"bytes"
	"context"
	"net"
	"net/url"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type wire3 struct {
	socket *socket
	client paho.Client
}

func connect3(s *socket, o connectOptions) (wire, connack, error) {
	options := paho.NewClientOptions().AddBroker("tcp://" + s.RemoteAddr().String()).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return s, nil }).
		SetProtocolVersion(4).SetClientID(o.id).SetUsername(o.user).SetPassword(o.password).
		// Whether the broker is silent is for connection.keepAlive to say.
		SetCleanSession(!o.resume).SetKeepAlive(o.keepAlive).SetPingTimeout(never).
		SetAutoReconnect(false).SetAutoAckDisabled(true).
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			o.receive(&packet{
				Message: provider.Message{Address: m.Topic(), Body: m.Payload()},
				qos:     m.Qos(), retain: m.Retained(), id: m.MessageID(), duplicate: m.Duplicate(),
			})
		}).
		// The client's store would hold each message until an ack that it never sees.
		SetStore(noStore{})
	if will := o.will; will != nil {
		options.SetBinaryWill(will.Address, will.Body, will.qos, will.retain)
	}
	w := &wire3{socket: s, client: paho.NewClient(options)}
	token := w.client.Connect()
	token.Wait()
	if err := token.Error(); err != nil {
		return nil, connack{}, err
	}
	return w, defaultConnack(o, token.(*paho.ConnectToken).SessionPresent()), nil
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
	// The call can outlast this one, and p is the caller's.
	topic := p.Address
	qos := p.qos
	retain := p.retain
	body := bytes.Clone(p.Body)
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

func (w *wire3) subscribe(ctx context.Context, filters []filter) ([]byte, error) {
	wanted := map[string]byte{}
	for _, f := range filters {
		wanted[f.topic] = f.qos
	}
	token, err := w.begin(ctx, func() paho.Token { return w.client.SubscribeMultiple(wanted, nil) })
	if err != nil {
		return nil, err
	}
	if err := w.await(ctx, token); err != nil {
		return nil, err
	}
	result := token.(*paho.SubscribeToken).Result()
	codes := make([]byte, len(filters))
	for i, f := range filters {
		codes[i] = result[f.topic]
	}
	return codes, nil
}

func (w *wire3) unsubscribe(ctx context.Context, filters ...string) error {
	token, err := w.begin(ctx, func() paho.Token { return w.client.Unsubscribe(filters...) })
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

func (w *wire3) ping() {
	_ = packets.NewControlPacket(packets.Pingreq).Write(w.socket) // fails only on a lost connection
}

// disconnect cannot end a session: MQTT 3.1.1 has no way to.
func (w *wire3) disconnect(bool) { w.client.Disconnect(1000) }

// noStore keeps nothing: a connection is never resumed from the client's side.
type noStore struct{}

func (noStore) Open()                             {}
func (noStore) Put(string, packets.ControlPacket) {}
func (noStore) Get(string) packets.ControlPacket  { return nil }
func (noStore) All() []string                     { return nil }
func (noStore) Del(string)                        {}
func (noStore) Close()                            {}
func (noStore) Reset()                            {}
