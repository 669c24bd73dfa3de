package temporal_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const apiKey = "a-key-of-the-test"

// gate stands before a server as Temporal Cloud does: it speaks TLS, and wants a client's certificate and an API key. It returns the
// variables with which a client gets through.
func gate(t *testing.T, server *server) map[string]string {
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.address})
	proxy.Transport = plain
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // a worker's polls end with the test
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2 = true
	front.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MinVersion: tls.VersionTLS12}
	front.StartTLS()
	t.Cleanup(front.Close)

	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	must(t, err)
	save := func(kind string, bytes []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: bytes}), 0o600))
		return path
	}
	certificate := save("CERTIFICATE", front.Certificate().Raw)
	return map[string]string{
		"TEMPORAL_ADDRESS": front.Listener.Addr().String(), "TEMPORAL_API_KEY": apiKey, "TEMPORAL_TLS_SERVER_CA_CERT_PATH": certificate,
		"TEMPORAL_TLS_CLIENT_CERT_PATH": certificate, "TEMPORAL_TLS_CLIENT_KEY_PATH": save("PRIVATE KEY", key),
	}
}

func testTLSAndAPIKey(t *testing.T, server *server) {
	settings := gate(t, server)
	without := func(part string) (variables []string) {
		for name, value := range settings {
			if !strings.Contains(name, part) {
				variables = append(variables, name+"="+value)
			}
		}
		return variables
	}
	s := server.site(t, map[string]string{"t.csv": "v\nx\n", "p.yaml": heading + "      - load: {source: t.csv, target: a.sqlite}\n"})
	for _, missing := range []string{"API_KEY", "CLIENT", "SERVER_CA"} {
		s.variables = without(missing)
		output := s.exits(t, 2, s.run()...)
		contains(t, output, "cannot connect to Temporal at "+settings["TEMPORAL_ADDRESS"], "TEMPORAL_API_KEY")
		if strings.Contains(output, apiKey) {
			t.Fatalf("the key is shown:\n%s", output)
		}
	}
	s.variables = without("nothing")
	s.worker(t)
	contains(t, s.exits(t, 0, s.run()...), "1 row inserted")
}
