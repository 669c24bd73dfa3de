package faults

import (
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
)

// A proxy stands between a run and its server, on loopback.
type proxy struct {
	// deaf cuts the connection that next has a reply, in place of that reply.
	deaf atomic.Bool
	// lastRequest is when the run last sent anything. It is nil until then, and once a connection has ended.
	lastRequest atomic.Pointer[time.Time]

	mutex sync.Mutex
	open  []net.Conn
}

// newProxy returns a proxy, and the URL of a database through it.
func newProxy(t *testing.T, database string) (*proxy, string) {
	address, err := url.Parse(database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	p := new(proxy)
	server := address.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, server)
		}
	}()
	address.Host = listener.Addr().String()
	return p, address.String()
}

// throughProxy makes the lab's runs connect through a new proxy.
func (l *lab) throughProxy() (p *proxy) {
	p, l.address = newProxy(l.T, l.target)
	return p
}

// Write notes that a request has been sent.
func (p *proxy) Write(request []byte) (int, error) {
	p.lastRequest.Store(new(time.Now()))
	return len(request), nil
}

// silence is how long a connected run has sent nothing, as it does while it waits for a lock.
func (p *proxy) silence() time.Duration {
	if sent := p.lastRequest.Load(); sent != nil {
		return time.Since(*sent)
	}
	return 0
}

func (p *proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	defer p.lastRequest.Store(nil)
	p.mutex.Lock()
	p.open = append(p.open, client)
	p.mutex.Unlock()
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, p))
		server.Close()
	}()
	for reply := make([]byte, 32<<10); ; {
		n, err := server.Read(reply)
		if err != nil || p.deaf.Swap(false) {
			return
		}
		_, _ = client.Write(reply[:n]) // the other direction notices a client that is gone
	}
}

func (p *proxy) cut(*process) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, client := range p.open {
		client.Close()
	}
	p.open = nil
}

func (p *proxy) loseReply(*process) { p.deaf.Store(true) }

func TestDroppedConnection(t *testing.T) {
	each(t, sampled(servers, postgres, mariaDB), func(l *lab) {
		network := l.throughProxy()
		for _, at := range l.moments(step.sends, 2) {
			for _, fault := range []func(*process){network.cut, network.loseReply} {
				end, where := l.loadWith(at, fault)
				network.deaf.Store(false)
				l.expectCause(end, where, "connect")
				l.judge(end, where)
			}
		}
	})
}

func TestLostReplyToCommit(t *testing.T) {
	each(t, sampled(servers, postgres, mariaDB), func(l *lab) {
		network := l.throughProxy()
		l.rehearse()
		end, where := l.loadWith(moment{step.commits, 0}, network.loseReply)
		if end.ExitStatus() != 3 || strings.Contains(end.stderr, "was not changed") {
			l.Errorf("%s: %s\n%s", where, end, end.stderr)
		}
		if l.judge(end, where) == whollyOld {
			l.Errorf("%s: the commit did not reach the server", where)
		}
	})
}

func TestServerRestart(t *testing.T) {
	skipIfShort(t)
	for _, k := range sampled(servers, postgres) {
		t.Run(k.name, func(t *testing.T) {
			l := newLab(t, k, testdb.Private(t, k.engine))
			for _, at := range append(l.moments(step.sends, 1), moment{step.commits, 0}) {
				end, where := l.loadWith(at, func(*process) { must(t, l.server.Restart()) })
				l.expectCause(end, where, "connect")
				l.judge(end, where)
			}
		})
	}
}
