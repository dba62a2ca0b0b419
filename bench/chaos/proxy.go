package main

import (
	"bufio"
	"bytes"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

// proxy is a client's only link to one NATS node. It can delay bytes, or hold them and keep the connections open.
type proxy struct {
	url string
	// delay is a time.Duration, and applies each way.
	delay atomic.Int64
	hole  atomic.Bool
}

func (t *trial) startProxy(nodeURL string) *proxy {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{url: "nats://" + listener.Addr().String()}
	t.cleanup(func() {
		p.hole.Store(false)
		listener.Close()
	})
	go p.serve(listener, strings.TrimPrefix(nodeURL, "nats://"))
	return p
}

func (p *proxy) serve(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		node, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			continue
		}
		go p.forward(client, node)
		go p.forward(node, client)
	}
}

// otherNodes is the part of a node's INFO line from which a client would learn a way around the proxy.
var otherNodes = regexp.MustCompile(`,"connect_urls":\[[^]]*\]`)

type chunk struct {
	data []byte
	due  time.Time
}

// forward copies one direction. Every NATS message ends with a line end, so it can go by lines.
func (p *proxy) forward(from, to net.Conn) {
	queue := make(chan chunk, 1<<16)
	defer close(queue)
	go p.deliver(queue, to)
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if bytes.HasPrefix(line, []byte("INFO ")) {
			line = otherNodes.ReplaceAll(line, nil)
		}
		queue <- chunk{line, time.Now().Add(time.Duration(p.delay.Load()))}
	}
}

func (p *proxy) deliver(queue <-chan chunk, to net.Conn) {
	defer to.Close()
	out := bufio.NewWriter(to)
	for c := range queue {
		if wait := time.Until(c.due); wait > 0 {
			_ = out.Flush() // the other direction notices a broken connection
			time.Sleep(wait)
		}
		// As with TCP, what a hole has held up arrives when it ends.
		for p.hole.Load() {
			time.Sleep(pollInterval)
		}
		_, _ = out.Write(c.data)
		if len(queue) == 0 {
			_ = out.Flush()
		}
	}
}
