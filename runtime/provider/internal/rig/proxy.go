package rig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between a client and a test's broker, to play the client's death or a dead network.
type Proxy struct {
	// URL is the broker's, with the proxy as its host.
	URL      string
	listener net.Listener
	frozen   atomic.Bool
	// cutAt holds the text at which the next connection that carries it is cut.
	cutAt   atomic.Pointer[string]
	running sync.WaitGroup

	mu    sync.Mutex
	conns []net.Conn
	dead  bool
}

// NewProxy starts a proxy that ends with the test.
func NewProxy(t testing.TB, broker string) *Proxy { return newProxy(t, broker, nil) }

// NewTLSProxy starts a proxy that speaks TLS to clients, and returns a configuration that trusts it.
func NewTLSProxy(t testing.TB, broker string) (*Proxy, *tls.Config) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	return newProxy(t, broker, &tls.Config{Certificates: donor.TLS.Certificates}), &tls.Config{RootCAs: roots}
}

func newProxy(t testing.TB, broker string, secure *tls.Config) *Proxy {
	u, err := url.Parse(broker)
	Must(t, err)
	p := new(Proxy)
	target := u.Host
	p.listener, err = net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	if secure != nil {
		p.listener = tls.NewListener(p.listener, secure)
		u.Scheme = u.Scheme + "s"
	}
	u.Host = p.listener.Addr().String()
	p.URL = u.String()
	p.running.Go(func() {
		for client, err := p.listener.Accept(); err == nil; client, err = p.listener.Accept() {
			p.serve(client, target)
		}
	})
	t.Cleanup(func() {
		p.Kill()
		_ = p.listener.Close()
		p.running.Wait()
	})
	return p
}

func (p *Proxy) serve(client net.Conn, target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dead {
		if server, err := net.Dial("tcp", target); err == nil {
			p.conns = append(p.conns, client, server)
			p.running.Go(func() { p.copy(client, server) })
			p.running.Go(func() { p.copy(server, client) })
			return
		}
	}
	_ = client.Close()
}

func (p *Proxy) copy(to, from net.Conn) {
	for buf := make([]byte, 32<<10); ; {
		n, err := from.Read(buf)
		if p.frozen.Load() {
			return
		}
		if text := p.cutAt.Load(); text != nil && bytes.Contains(buf[:n], []byte(*text)) && p.cutAt.CompareAndSwap(text, nil) {
			_ = from.Close()
			_ = to.Close()
			return
		}
		if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
			_ = to.Close()
			return
		}
	}
}

// Freeze passes nothing more on, and closes nothing.
func (p *Proxy) Freeze() { p.frozen.Store(true) }

// Kill cuts every connection, and takes no new one.
func (p *Proxy) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dead = true
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

// Accepted counts the connections that clients have opened.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns) / 2
}

// CutOnceAt cuts the next connection that carries text, and passes that on to nobody.
func (p *Proxy) CutOnceAt(text string) { p.cutAt.Store(&text) }
