package broker

import (
	"math/rand/v2"
	"net"
	"sync"
)

// claims keeps open, until the process ends, a UDP socket with the number of each port that
// it was given. So no other run picks that port while its node is starting or down.
var claims sync.Map

// freePort returns a port that nothing listens on. It lies below those that the system
// and the providers' test packages give out.
func freePort() int {
	const first, end = 2000, 12000
	for {
		port := first + rand.N(end-first)
		claim, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		claims.Store(port, claim)
		// A probe that listens could live on for a moment in a child that is starting.
		conn, err := net.Dial("tcp", loopback(port))
		if err != nil {
			return port
		}
		conn.Close()
	}
}
