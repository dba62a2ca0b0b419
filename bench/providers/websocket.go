package main

import (
	"net/http"
	"net/http/httptest"

	"github.com/coder/websocket"
)

func rawSocket(r *round) {
	accepted := make(chan *websocket.Conn, 1)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		accepted <- must(websocket.Accept(w, request, nil))
	}))
	defer web.Close()
	client, _, err := websocket.Dial(ctx, web.URL, nil) //nolint:bodyclose // Dial closes it.
	check(err)
	server := <-accepted
	stream := func(job string, from, to *websocket.Conn) {
		handled, wait := countdown(r.events)
		go func() {
			for range r.events {
				_, _, err := to.Read(ctx)
				check(err)
				handled()
			}
		}()
		r.stream(job, func() { check(from.Write(ctx, websocket.MessageText, body)) }, wait)
	}
	stream("client to server", client, server)
	stream("server to client", server, client)
	check(client.CloseNow())
	check(server.CloseNow())
}
