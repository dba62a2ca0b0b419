package mqtt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/escape"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

type wire5 struct {
	socket *providerkit.Conn
	// locked keeps the pieces of one packet together.
	locked net.Conn
	client *paho.Client
	state  *state.State
	maxQoS byte
}

// withheld keeps the client from acking. Its own manual mode acks on a timer,
// and forgets at disconnection what the timer has not reached.
type withheld struct{ *state.State }

func (withheld) Ack(*packets.Publish) error { return nil }

func connect5(socket *providerkit.Conn, h hello) (connection, error) {
	w := &wire5{socket: socket, locked: packets.NewThreadSafeConn(socket), state: state.NewInMemory(), maxQoS: 2}
	w.client = paho.NewClient(paho.ClientConfig{
		Conn: w.locked, Session: withheld{w.state}, PacketTimeout: providerkit.SetupTimeout,
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			h.receive(unpack5(r.Packet))
			return true, nil
		}},
	})
	connect := &paho.Connect{
		ClientID: h.id, KeepAlive: uint16(seconds(h.keepAlive)), CleanStart: !h.persistent,
		Username: h.user, UsernameFlag: h.user != "", Password: []byte(h.password), PasswordFlag: h.password != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(h.window)), RequestProblemInfo: true},
	}
	if h.persistent {
		connect.Properties.SessionExpiryInterval = new(uint32(math.MaxUint32))
		if h.expiry > 0 {
			connect.Properties.SessionExpiryInterval = new(seconds(h.expiry))
		}
	}
	if will := h.will; will != nil {
		connect.WillMessage = &paho.WillMessage{Topic: will.Address, Payload: will.Body, QoS: will.qos, Retain: will.retain}
	}
	answer, err := w.client.Connect(socket.Context(), connect)
	if err != nil && answer != nil {
		return connection{}, fmt.Errorf("the broker refused: %s", (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	} else if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		// TLS 1.3 refuses a client's certificate only after the handshake.
		return connection{}, alert
	} else if err != nil {
		return connection{}, fmt.Errorf("no MQTT 5 answer (for an older broker, set protocolVersion to 3.1.1): %w", err)
	}
	c := connection{Conn: socket, wire: w, resumed: answer.SessionPresent, shares: true, maxPacket: protocolMaxPacket}
	if p := answer.Properties; p != nil {
		c.shares = p.SharedSubAvailable
		if p.MaximumPacketSize != nil {
			c.maxPacket = int(min(*p.MaximumPacketSize, protocolMaxPacket))
		}
		if p.MaximumQoS != nil {
			w.maxQoS = *p.MaximumQoS
		}
	}
	return c, nil
}

func unpack5(in *paho.Publish) *packet {
	p := &packet{Message: provider.Message{Address: in.Topic, Body: in.Payload}, qos: in.QoS, retain: in.Retain, id: in.PacketID, again: in.Duplicate()}
	if props := in.Properties; props != nil {
		p.ContentType, p.ReplyTo, p.CorrelationID = props.ContentType, props.ResponseTopic, string(props.CorrelationData)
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
		return errNobody
	case code < packets.PubackUnspecifiedError:
		return nil
	case code == packets.DisconnectPacketTooLarge:
		return provider.ErrTooLarge
	}
	return fmt.Errorf("the broker refused it with reason 0x%02x: %s", code, (&packets.Puback{ReasonCode: code}).Reason())
}

func (w *wire5) subscribe(ctx context.Context, filter string, qos byte, retained retainHandling) error {
	answer, err := w.client.Subscribe(ctx, &paho.Subscribe{
		Subscriptions: []paho.SubscribeOptions{{Topic: filter, QoS: qos, RetainHandling: byte(retained)}},
	})
	if err != nil && answer != nil {
		return fmt.Errorf("the broker refused the filter %s: %s", filter, (&packets.Suback{Reasons: answer.Reasons}).Reason(0))
	}
	return err
}

func (w *wire5) unsubscribe(ctx context.Context, filter string) error {
	answer, err := w.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{filter}})
	if answer != nil {
		return nil // even a refusal leaves no subscription of ours
	}
	return errors.Join(err, ctx.Err())
}

func (w *wire5) ack(id uint16, qos byte) {
	_ = w.state.Ack(&packets.Publish{PacketID: id, QoS: qos}) // a lost ack repeats the message
}

func (w *wire5) disconnect() {
	_ = w.client.Disconnect(&paho.Disconnect{}) // fails only on a lost connection
}
