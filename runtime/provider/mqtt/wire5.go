package mqtt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/log"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/escape"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type wire5 struct {
	socket *socket
	// locked keeps the pieces of one packet together.
	locked net.Conn
	client *paho.Client
	state  *state.State
	maxQoS byte
}

// manualAcks keeps the client from acking. Its own manual mode acks on a timer,
// and forgets at disconnection what the timer has not reached.
type manualAcks struct{ *state.State }

func (manualAcks) Ack(*packets.Publish) error { return nil }

// noPinger turns off the client's pings, in favour of [connection.keepAlive].
type noPinger struct{}

func (noPinger) Run(context.Context, net.Conn, uint16) error { return nil }
func (noPinger) PacketSent()                                 {}
func (noPinger) PacketReceived()                             {}
func (noPinger) PingResp()                                   {}
func (noPinger) SetDebug(log.Logger)                         {}

func connect5(s *socket, o connectOptions) (wire, connack, error) {
	w := &wire5{socket: s, locked: packets.NewThreadSafeConn(s), state: state.NewInMemory(), maxQoS: 2}
	w.client = paho.NewClient(paho.ClientConfig{
		Conn: w.locked, Session: manualAcks{w.state}, PingHandler: noPinger{}, PacketTimeout: never,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			o.receive(unpack5(r.Packet))
			return true, nil
		}},
	})
	answer, err := w.client.Connect(s.Context(), connectPacket5(o))
	if err != nil {
		return nil, connack{}, connectError5(answer, err)
	}
	granted := defaultConnack(o, answer.SessionPresent)
	granted.shares = true
	p := answer.Properties
	if p == nil {
		return w, granted, nil
	}
	granted.shares = p.SharedSubAvailable
	granted.retains = p.RetainAvailable
	if p.MaximumPacketSize != nil {
		granted.maxPacket = int(min(*p.MaximumPacketSize, protocolMaxPacket))
	}
	if p.SessionExpiryInterval != nil {
		granted.sessionExpiry = *p.SessionExpiryInterval
	}
	if p.ServerKeepAlive != nil {
		granted.keepAliveInterval = time.Duration(*p.ServerKeepAlive) * time.Second
	}
	if p.MaximumQoS != nil {
		w.maxQoS = *p.MaximumQoS
	}
	return w, granted, nil
}

func connectPacket5(o connectOptions) *paho.Connect {
	connect := &paho.Connect{
		ClientID: o.id, KeepAlive: uint16(seconds(o.keepAlive)), CleanStart: !o.resume,
		Username: o.user, UsernameFlag: o.user != "", Password: []byte(o.password), PasswordFlag: o.password != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(o.window)), RequestProblemInfo: true},
	}
	if o.sessionExpiry > 0 {
		connect.Properties.SessionExpiryInterval = &o.sessionExpiry
	}
	if will := o.will; will != nil {
		connect.WillMessage = &paho.WillMessage{Topic: will.Address, Payload: will.Body, QoS: will.qos, Retain: will.retain}
	}
	return connect
}

func connectError5(answer *paho.Connack, err error) error {
	if answer != nil {
		return fmt.Errorf("the broker refused: %s", (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	}
	// TLS 1.3 refuses a client's certificate only after the handshake.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return alert
	}
	return fmt.Errorf("no MQTT 5 answer (for an older broker, set protocolVersion to 3.1.1): %w", err)
}

func unpack5(in *paho.Publish) *packet {
	p := &packet{Message: provider.Message{Address: in.Topic, Body: in.Payload}, qos: in.QoS, retain: in.Retain, id: in.PacketID, duplicate: in.Duplicate()}
	if props := in.Properties; props != nil {
		p.ContentType = props.ContentType
		p.ReplyTo = props.ResponseTopic
		p.CorrelationID = string(props.CorrelationData)
		if len(props.User) > 0 {
			p.Headers = make(provider.Headers, len(props.User))
		}
		for i, u := range props.User {
			p.Headers[i] = provider.Header{Name: u.Key, Value: escape.Decode(escape.Value, u.Value)}
		}
	}
	return p
}

// send goes to the session directly, because the client's asynchronous publish reports no outcome.
func (w *wire5) send(ctx context.Context, p *packet) (receipt, error) {
	if p.qos > w.maxQoS {
		return nil, fmt.Errorf("QoS %d, and the broker allows %d: %w", p.qos, w.maxQoS, provider.ErrUnsupported)
	}
	props := &packets.Properties{ContentType: p.ContentType, ResponseTopic: p.ReplyTo, User: make([]packets.User, len(p.Headers))}
	for i, h := range p.Headers {
		props.User[i] = packets.User{Key: h.Name, Value: h.Value}
	}
	if p.CorrelationID != "" {
		props.CorrelationData = []byte(p.CorrelationID)
	}
	if p.expiry > 0 {
		props.MessageExpiry = new(seconds(p.expiry))
	}
	if p.utf8 {
		props.PayloadFormat = new(byte(1))
	}
	out := &packets.Publish{Topic: p.Address, Payload: p.Body, QoS: p.qos, Retain: p.retain, Properties: props}
	if p.qos == 0 {
		_, err := out.WriteTo(w.locked)
		return noReceipt, err
	}
	answers, err := w.state.AddToSession(ctx, out)
	if err != nil {
		return nil, err
	}
	if _, err := out.WriteTo(w.locked); err != nil {
		return nil, providerkit.Unknown(err)
	}
	return func(ctx context.Context) error {
		select {
		case answer := <-answers:
			return outcome5(answer)
		case <-w.socket.Context().Done():
			err = providerkit.ErrLost
		case <-ctx.Done():
			err = ctx.Err()
		}
		if len(answers) > 0 {
			return outcome5(<-answers)
		}
		return providerkit.Unknown(err)
	}, nil
}

func outcome5(answer packets.ControlPacket) error {
	var code byte
	switch a := answer.Content.(type) {
	case *packets.Puback:
		code = a.ReasonCode
	case *packets.Pubrec:
		code = a.ReasonCode
	case *packets.Pubcomp:
		code = a.ReasonCode
	default:
		return providerkit.Unknown(providerkit.ErrLost)
	}
	switch {
	case code == packets.PubackNoMatchingSubscribers:
		return errNoSubscribers
	case code < packets.PubackUnspecifiedError:
		return nil
	case code == packets.DisconnectPacketTooLarge:
		return provider.ErrTooLarge
	}
	return fmt.Errorf("%w it with reason 0x%02x: %s", errRefused, code, (&packets.Puback{ReasonCode: code}).Reason())
}

func (w *wire5) subscribe(ctx context.Context, filters []filter) ([]byte, error) {
	request := new(paho.Subscribe)
	for _, f := range filters {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{
			Topic: f.topic, QoS: f.qos, RetainHandling: byte(f.retained), RetainAsPublished: f.keepRetainFlag,
		})
	}
	answer, err := w.client.Subscribe(ctx, request)
	if answer != nil {
		return answer.Reasons, nil
	}
	return nil, err
}

func (w *wire5) unsubscribe(ctx context.Context, filters ...string) error {
	answer, err := w.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: filters})
	if answer != nil {
		return nil // even a refusal leaves no subscription of ours
	}
	return errors.Join(err, ctx.Err())
}

func (w *wire5) ack(id uint16, qos byte) {
	_ = w.state.Ack(&packets.Publish{PacketID: id, QoS: qos}) // a lost ack repeats the message
}

func (w *wire5) ping() {
	_, _ = new(packets.Pingreq).WriteTo(w.locked) // fails only on a lost connection
}

func (w *wire5) disconnect(endSession bool) {
	goodbye := new(paho.Disconnect)
	if endSession {
		goodbye.Properties = &paho.DisconnectProperties{SessionExpiryInterval: new(uint32(0))}
	}
	_ = w.client.Disconnect(goodbye) // fails only on a lost connection
}
