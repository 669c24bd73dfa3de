package testdb

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestProxyDelaysAndCountsRoundTrips(t *testing.T) {
	const delay = 10 * time.Millisecond
	proxy, err := NewProxy(First(t, Postgres).URL, delay)
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	conn, err := pgconn.Connect(t.Context(), proxy.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())

	before := proxy.RoundTrips()
	began := time.Now()
	var batch pgconn.Batch
	for range 5 {
		if err := conn.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
		batch.ExecParams("SELECT repeat('x', 100000)", nil, nil, nil, nil)
	}
	if _, err := conn.ExecBatch(t.Context(), &batch).ReadAll(); err != nil {
		t.Fatal(err)
	}
	if trips := proxy.RoundTrips() - before; trips != 6 || time.Since(began) < 6*delay || proxy.Bytes() < 500_000 {
		t.Errorf("five pings and a batch took %d round trips, %s and %d bytes", trips, time.Since(began), proxy.Bytes())
	}
}
