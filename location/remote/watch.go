package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// ErrStalled marks an operation that made no progress for too long.
var ErrStalled = errors.New("the transfer stalled")

// watch ends an operation, and closes its connections, when no byte has moved on
// them for too long.
type watch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
	// chatter is the most bytes that a keepalive takes, which are no progress.
	chatter int

	mutex  sync.Mutex
	timer  *time.Timer
	paused bool
}

func newWatch(ctx context.Context, limit time.Duration) *watch {
	w := &watch{limit: limit}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(limit, func() { w.cancel(fmt.Errorf("%w: nothing moved for %s", ErrStalled, limit)) })
	return w
}

func (w *watch) pause()  { w.set(func() { w.paused = true }) }
func (w *watch) resume() { w.set(func() { w.paused = false }) }

// set makes a change, and starts the wait afresh unless it is paused.
func (w *watch) set(change func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	change()
	if w.paused {
		w.timer.Stop()
	} else {
		w.timer.Reset(w.limit)
	}
}

func (w *watch) end() {
	w.pause()
	w.cancel(nil)
}

func (w *watch) dial(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(w.ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	return watchedConn{conn, w}, nil
}

// transport leaves compressed files as they are, and speaks HTTP/1.1, where no
// ping can pass for progress.
func (w *watch) transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: w.dial, DisableCompression: true}
}

type watchedConn struct {
	net.Conn
	watch *watch
}

func (c watchedConn) Read(to []byte) (int, error)    { return c.moved(c.Conn.Read(to)) }
func (c watchedConn) Write(from []byte) (int, error) { return c.moved(c.Conn.Write(from)) }

func (c watchedConn) moved(n int, err error) (int, error) {
	if n > c.watch.chatter {
		c.watch.set(func() {})
	}
	return n, err
}

// sleep waits as a server has asked, which is no stall.
func (w *watch) sleep(duration time.Duration) error {
	w.pause()
	defer w.resume()
	select {
	case <-time.After(duration):
		return nil
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}
