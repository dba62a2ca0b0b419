package mqtt

import (
	"net"
	"net/url"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestAClosedSocketEndsItsClient(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for _, err := packets.ReadPacket(conn); err == nil; _, err = packets.ReadPacket(conn) {
			_ = packets.NewControlPacket(packets.Connack).Write(conn)
		}
	}()

	host := listener.Addr().String()
	endpoint := providerkit.NewEndpoint(provider.Config{URL: &url.URL{Host: host}, Hosts: []string{host}}, false, "", "")
	conn, err := providerkit.Open(t.Context(), endpoint, func(conn *providerkit.Conn) (*providerkit.Conn, error) {
		_, _, err := connect3(&socket{Conn: conn}, connectOptions{id: "closed"})
		return conn, err
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Close(); err != nil {
		t.Fatal(err)
	}
}
