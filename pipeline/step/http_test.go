package step_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func numbers(count int) string {
	sheet := "n\n"
	for n := range count {
		sheet += fmt.Sprintln(n)
	}
	return sheet
}

func TestAsyncIsBoundedAndKeepsOrder(t *testing.T) {
	var running, calls atomic.Int64
	// No call returns until ten are running, and the first returns last.
	var ten, nine sync.WaitGroup
	ten.Add(step.DefaultConcurrency)
	nine.Add(step.DefaultConcurrency - 1)
	double := step.Async(func(_ context.Context, r *step.Record) error {
		n := r.Get("n").Int()
		calls.Add(1)
		if running.Add(1) > step.DefaultConcurrency {
			return errors.New("too many at once")
		}
		defer running.Add(-1)
		if n < step.DefaultConcurrency {
			ten.Done()
			ten.Wait()
			if n == 0 {
				nine.Wait()
			} else {
				defer nine.Done()
			}
		}
		r.Set("twice", row.NewInt(2*n))
		if n%2 == 1 {
			return step.ErrDrop
		}
		return nil
	}, schema.Column{Name: "twice", Type: schema.Type{Kind: schema.Integer}})
	want := []string{"n bigint, twice integer"}
	for n := 0; n < 500; n += 2 {
		want = append(want, fmt.Sprintf("%d|%d", n, 2*n))
	}
	check(t, book(t, "t", numbers(500)), on(double), want...)
	if calls.Load() != 500 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestAsyncFailureEndsTheOtherCalls(t *testing.T) {
	checkError(t, book(t, "t", numbers(500)), on(step.Async(func(ctx context.Context, r *step.Record) error {
		if r.Get("n").Int() == 5 {
			return errors.New("out of order")
		}
		<-ctx.Done()
		return ctx.Err()
	})), "t row 7: out of order")
	checkError(t, book(t, "t", numbers(1)), on(step.Each(func(_ context.Context, r *step.Record) error {
		r.Get("m")
		return nil
	})), `there is no column "m"`)
	checkError(t, book(t, "t", numbers(2)),
		on(step.Async(func(_ context.Context, r *step.Record) error { return r.Reject("n", "no good") })),
		"t!A2 (n): no good", "t!A3 (n): no good")
}

func TestHTTPEscapesValuesAndMapsFields(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"seen": [%q, %s], "id": 9007199254740993, "none": null}`, r.Method+" "+r.RequestURI, body)
	})
	call := step.HTTP{URL: url + "/v/{a}?q={a}", Body: names{"text": "a", "n": "n"}, Columns: []step.ResponseField{
		{Column: "uri", Path: "seen.0"}, {Column: "sent", Path: "seen[1]", Type: "json"}, {Column: "big", Path: "id", Type: "bigint"},
		{Column: "x", Path: "none.deeper"}, {Column: "y", Path: "absent", Optional: true},
	}}
	check(t, book(t, "t", "a,n\n../b c?d&e=#f,1\n,2\n"), on(call), "a text, n bigint, uri text, sent json, big bigint, x text, y text",
		`../b c?d&e=#f|1|POST /v/..%2Fb%20c%3Fd%26e%3D%23f?q=..%2Fb%20c%3Fd%26e%3D%23f|`+
			`{"n":1,"text":"../b c?d\u0026e=#f"}|9007199254740993|NULL|NULL`,
		"NULL|2|NULL|NULL|NULL|NULL|NULL")
	checkError(t, book(t, "t", "a,n\n..,1\n"), on(call), `t!A2 (a): ".." cannot be part of a URL's path`)
	call.Columns[4].Optional = false
	checkError(t, book(t, "t", "a,n\nb,1\n"), on(call), "the response has no absent for y")
	checkError(t, book(t, "t", "a\nb\n"), on(step.HTTP{URL: "https://{a}.example.com/"}), "not in its host")
}

func TestHTTPRetries(t *testing.T) {
	var times []time.Time
	var mutex sync.Mutex
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		times = append(times, time.Now())
		attempt := len(times)
		mutex.Unlock()
		switch attempt {
		case 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			fmt.Fprint(w, `{"v":`)
			w.(http.Flusher).Flush()
			<-r.Context().Done() // until the attempt times out
		default:
			fmt.Fprint(w, `{"v": "ok"}`)
		}
	})
	check(t, book(t, "t", numbers(1)),
		on(step.HTTP{URL: url, Timeout: time.Second, Columns: []step.ResponseField{{Column: "v", Path: "v"}}}), "n bigint, v text", "0|ok")
	if len(times) != 3 || times[1].Sub(times[0]) < time.Second {
		t.Errorf("the attempts came at %v", times)
	}
}

func TestHTTPFailures(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the headers went to another server") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/0":
			fmt.Fprint(w, "{}")
		case "/down":
			w.WriteHeader(http.StatusBadGateway)
		case "/tomorrow":
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/away":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case "/page":
			fmt.Fprint(w, "<html>")
		default:
			http.NotFound(w, r)
		}
	})
	source := book(t, "t", numbers(2))
	check(t, source, on(step.HTTP{URL: url + "/{n}", Missing: "drop"}), "n bigint", "0")
	for path, want := range map[string]string{"{n}": "t row 3: GET " + url + "/1: 404", "down": "502",
		"tomorrow": "Retry-After: 86400", "away": "302", "page": "not JSON"} {
		call := step.HTTP{URL: url + "/" + path + "?key=sesame", Retries: new(1), Columns: []step.ResponseField{{Column: "v", Path: "."}}}
		if _, err := dump(t.Context(), source, on(call), "t"); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

// sharedPool counts the times that it is told to close its connections.
type sharedPool struct {
	http.RoundTripper
	closed atomic.Int64
}

func (p *sharedPool) CloseIdleConnections() { p.closed.Add(1) }

func TestHTTPFailureLeavesOtherRequestsTheirConnections(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	pool := &sharedPool{RoundTripper: &http.Transport{}}
	checkError(t, book(t, "t", numbers(2)), on(step.HTTP{URL: url, Retries: new(0), Transport: pool}), "502")
	if closed := pool.closed.Load(); closed != 0 {
		t.Errorf("the connections were closed %d times", closed)
	}
}
