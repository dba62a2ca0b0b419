package main

import (
	"net/http"
	"net/http/httptest"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

func rawSocket(r *round) {
	accepted := make(chan *websocket.Conn, 1)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		accepted <- must.Get(websocket.Accept(w, request, nil))
	}))
	defer web.Close()
	client, _, err := websocket.Dial(ctx, web.URL, nil) //nolint:bodyclose // Dial closes it.
	must.Do(err)
	server := <-accepted
	stream := func(job string, from, to *websocket.Conn) {
		countdown := measure.NewCountdown(r.events)
		go func() {
			for range r.events {
				_, _, err := to.Read(ctx)
				must.Do(err)
				countdown.Handled()
			}
		}()
		r.stream(job, func() { must.Do(from.Write(ctx, websocket.MessageText, body)) }, countdown.Wait)
	}
	stream("client to server", client, server)
	stream("server to client", server, client)
	must.Do(client.CloseNow())
	must.Do(server.CloseNow())
}
