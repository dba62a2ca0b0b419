package main

import (
	"cmp"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

// kind is a kind of broker.
type kind struct {
	port  string
	start startFunc
}

// startFunc returns once clients can connect. With an empty store, nothing outlives stop.
type startFunc func(address *net.TCPAddr, store string) (url string, stop func() error, err error)

var kinds = map[string]kind{
	"nats":  {port: "4222", start: startNATS},
	"kafka": {port: "9092", start: startKafka},
}

func startNATS(address *net.TCPAddr, store string) (url string, stop func() error, err error) {
	s, err := natstest.Start(natstest.WithStoreDir(store), func(o *server.Options) {
		o.Host = address.IP.String()
		o.Port = cmp.Or(address.Port, server.RANDOM_PORT)
	})
	if err != nil {
		return "", nil, err
	}
	return s.URL(), s.Close, nil
}

func startKafka(address *net.TCPAddr, store string) (url string, stop func() error, err error) {
	listen := func(network, _ string) (net.Listener, error) { return net.Listen(network, address.String()) }
	cluster, err := kafkatest.Start(kafkatest.Options{Dir: store, Fake: []kfake.Opt{kfake.ListenFn(listen)}})
	if err != nil {
		return "", nil, err
	}
	stop = func() error {
		cluster.Close()
		return nil
	}
	return cluster.URL(), stop, nil
}

func startRegistry(address *net.TCPAddr, _ string) (url string, stop func() error, err error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return "", nil, err
	}
	web := &http.Server{Handler: srfake.NewRegistry().Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = web.Serve(listener) }() // it ends when it is closed
	return "http://" + listener.Addr().String(), web.Close, nil
}
