package testdb

import (
	"errors"
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// Proxy stands between clients and a server, as a network would. It delays the
// replies, and counts what passes.
type Proxy struct {
	// URL is the database through the proxy.
	URL string

	listener     net.Listener
	server       string
	delay        time.Duration
	trips, bytes atomic.Int64
}

// NewProxy starts a proxy for a database's URL, on loopback. Each reply arrives
// so much later, however many are on their way, so a pipeline of statements pays once.
func NewProxy(address string, delay time.Duration) (*Proxy, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("not a database URL") // err would show the password
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, server: u.Host, delay: delay}
	u.Host = listener.Addr().String()
	p.URL = u.String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p, nil
}

// RoundTrips counts the times that a client has waited: on each connection, the
// longest chain of requests of which each was sent after the reply to the one before.
func (p *Proxy) RoundTrips() int64 { return p.trips.Load() }

// Bytes counts what has passed in both directions.
func (p *Proxy) Bytes() int64 { return p.bytes.Load() }

// Close stops the proxy from taking new connections.
func (p *Proxy) Close() error { return p.listener.Close() }

// A reply is bytes on their way to a client.
type reply struct {
	data []byte
	due  time.Time
	// trip is the number of the round trip that it ends.
	trip int64
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	// A request starts the round trip after the last one that the client has seen end.
	var started, ended atomic.Int64
	go func() {
		defer server.Close()
		p.forward(client, func(request []byte) {
			trip := ended.Load() + 1
			p.trips.Add(trip - started.Swap(trip))
			_, _ = server.Write(request) // the other direction notices a server that is gone
		})
	}()
	replies := make(chan reply, 1024)
	go func() {
		defer close(replies)
		p.forward(server, func(data []byte) {
			replies <- reply{append([]byte(nil), data...), time.Now().Add(p.delay), started.Load()}
		})
	}()
	for r := range replies {
		time.Sleep(time.Until(r.due))
		ended.Store(r.trip)
		_, _ = client.Write(r.data) // the other direction notices a client that is gone
	}
}

// forward passes on what a connection sends, until it ends.
func (p *Proxy) forward(from net.Conn, pass func([]byte)) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p.bytes.Add(int64(n))
		pass(buffer[:n])
	}
}
