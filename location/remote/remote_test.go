package remote_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/schemactl/schemactl/internal/remotetest"
	"github.com/schemactl/schemactl/location/remote"
)

var login = url.UserPassword(remotetest.User, remotetest.Password).String()

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderWith(t *testing.T, files ...string) string {
	t.Helper()
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(files[i+1]), 0o600)))
	}
	return folder
}

func parse(t *testing.T, location string) remote.File {
	t.Helper()
	file, err := remote.Parse(location, 0)
	must(t, err)
	return file
}

func read(t *testing.T, file remote.File) (string, error) {
	var text strings.Builder
	err := file.CopyTo(t.Context(), &text)
	return text.String(), err
}

func refused(t *testing.T, file remote.File, want string) {
	t.Helper()
	_, err := read(t, file)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
		t.Errorf("got %v\nwant %s, and no password", err, want)
	}
}

// servers gives, for s3 and sftp, the URL of a path in the folder's "box", through
// whatever address via makes of the server's.
func servers(t *testing.T, folder string, via func(string) string, test func(t *testing.T, at func(path string) string)) {
	t.Run("s3", func(t *testing.T) {
		address := via(remotetest.S3(t, folder))
		test(t, func(path string) string {
			return "s3://" + login + "@box/" + path + "?region=us-east-1&endpoint=http://" + address
		})
	})
	t.Run("sftp", func(t *testing.T) {
		address, key := remotetest.SFTP(t, folder)
		address = via(address)
		test(t, func(path string) string {
			return "sftp://" + login + "@" + address + "/box/" + path + "?host_key=" + ssh.FingerprintSHA256(key)
		})
	})
}

func TestReadListWriteRemove(t *testing.T) {
	big := strings.Repeat("0123456789\n", 300_000)
	folder := folderWith(t, "box/b c.csv", big, "box/a.csv", "a", "box/a.txt", "", "box/2031/d.csv", "d")
	servers(t, folder, func(address string) string { return address }, func(t *testing.T, at func(string) string) {
		for pattern, want := range map[string]string{"*.csv": "[a.csv b c.csv]",
			"*/*.csv": "[d.csv]", "": "[a.csv a.txt b c.csv]", "z*": "[]"} {
			files, err := parse(t, at(pattern)).Glob(t.Context())
			var got []string
			for _, file := range files {
				got = append(got, file.Name())
			}
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s matches %v, %v", pattern, got, err)
			}
		}
		if got, err := read(t, parse(t, at("b%20c.csv"))); err != nil || got != big {
			t.Errorf("read %d bytes, %v", len(got), err)
		}
		refused(t, parse(t, at("none.csv")), "/none.csv: ")

		copied := parse(t, at("out/")).Child("é #1.csv")
		versions := map[string]bool{}
		for _, name := range []string{"a.csv", "b c.csv"} {
			must(t, copied.Upload(t.Context(), filepath.Join(folder, "box", name)))
			version, err := copied.Version(t.Context())
			must(t, err)
			versions[version] = true
		}
		if stored, _ := os.ReadFile(filepath.Join(folder, "box/out/é #1.csv")); string(stored) != big || len(versions) != 2 {
			t.Errorf("stored %d bytes, in versions %v", len(stored), versions)
		}
		must(t, errors.Join(copied.Remove(t.Context()), copied.Remove(t.Context())))
		if exists, err := copied.Exists(t.Context()); exists || err != nil {
			t.Errorf("after its removal: %v, %v", exists, err)
		}
	})
}

func TestEscapedNamesAreNoPatterns(t *testing.T) {
	folder := folderWith(t, "box/é [1].csv", "bracket", "box/é 1.csv", "plain")
	servers(t, folder, func(address string) string { return address }, func(t *testing.T, at func(string) string) {
		for _, pattern := range []string{"é %5B1].csv", "é %5B*", "*].csv"} {
			files, err := parse(t, at(pattern)).Glob(t.Context())
			if err != nil || len(files) != 1 {
				t.Fatalf("%s matches %v, %v", pattern, files, err)
			}
			again := parse(t, files[0].Location())
			if text, err := read(t, again); text != "bracket" || again.IsGlob() {
				t.Errorf("%s gives %q, %v", pattern, text, err)
			}
		}
	})
}

func TestExistsDoesNotGuess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter,
		_ *http.Request) {
		w.WriteHeader(http.StatusMethodNotAllowed)
	}))
	defer server.Close()
	file := parse(t, server.URL+"/a.csv")
	if version, err := file.Version(t.Context()); version != "" || err != nil {
		t.Errorf("the version is %q, %v", version, err)
	}
	noKey := parse(t, "sftp://me@"+server.Listener.Addr().String()+"/a.csv?host_key=x&identity="+filepath.Join(t.TempDir(), "none"))
	for _, file := range []remote.File{file, noKey} {
		if exists, err := file.Exists(t.Context()); err == nil {
			t.Errorf("%s: got %v", file, exists)
		}
	}
}

// failingProxy passes on so many bytes from a server, and then hangs or, with
// hangUp, closes the connection.
func failingProxy(t *testing.T, server string, limit int64, hangUp bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if upstream, err := net.Dial("tcp", server); err == nil {
					defer upstream.Close()
					go func() {
						_, _ = io.CopyN(client, upstream, limit)
						if hangUp {
							_ = client.Close()
						}
					}()
					_, _ = io.Copy(upstream, client)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestBrokenTransfersFail(t *testing.T) {
	folder := folderWith(t, "box/big.csv", strings.Repeat("0123456789\n", 100_000))
	for _, hangUp := range []bool{false, true} {
		check := func(t *testing.T, location string) {
			file, err := remote.Parse(location, time.Second)
			must(t, err)
			if text, err := read(t, file); err == nil || errors.Is(err, remote.ErrStalled) == hangUp || errors.Is(err, io.EOF) {
				t.Errorf("hangUp %v: got %d bytes, and %v", hangUp, len(text), err)
			}
		}
		via := func(address string) string { return failingProxy(t, address, 200_000, hangUp) }
		servers(t, folder, via, func(t *testing.T, at func(string) string) { check(t, at("big.csv")) })
		check(t, "http://"+via(remotetest.HTTP(t, folder))+"/box/big.csv")
	}
}

func TestSlowReaderIsNoStall(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }))
	defer server.Close()
	file, err := remote.Parse(server.URL+"/a.csv", 500*time.Millisecond)
	must(t, err)
	body, err := file.Open(t.Context())
	must(t, err)
	defer body.Close()
	time.Sleep(time.Second)
	if n, err := io.Copy(io.Discard, body); n != 1<<20 || err != nil {
		t.Errorf("read %d bytes, %v", n, err)
	}
}

func TestS3Credentials(t *testing.T) {
	location := "s3://box/a.csv?region=us-east-1&endpoint=http://" + remotetest.S3(t, folderWith(t, "box/a.csv", "a"))
	profiles := folderWith(t, "credentials",
		"[work]\naws_access_key_id = "+remotetest.User+"\naws_secret_access_key = "+remotetest.Password+"\n")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(profiles, "credentials"))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(profiles, "config"))
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SESSION_TOKEN",
		"AWS_PROFILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
		"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"} {
		t.Setenv(name, "")
	}
	asked := 0
	instance := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked++
		fmt.Fprintf(w, `{"AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": "2100-01-01T00:00:00Z"}`,
			remotetest.User, remotetest.Password)
	}))
	defer instance.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", instance.URL)
	works := func(location string) {
		t.Helper()
		if text, err := read(t, parse(t, location)); text != "a" {
			t.Errorf("%s: %v", location, err)
		}
	}
	refused(t, parse(t, location), "s3://box/a.csv: ")
	works(location + "&profile=work")
	t.Setenv("AWS_ACCESS_KEY_ID", remotetest.User)
	t.Setenv("AWS_SECRET_ACCESS_KEY", remotetest.Password)
	works(location)
	if asked != 0 {
		t.Error("the machine's credentials were asked for unbidden")
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	refused(t, parse(t, location), "signature")
	works(location + "&credentials=instance")
}

func TestHostKeysAreChecked(t *testing.T) {
	address, key := remotetest.SFTP(t, folderWith(t, "a.csv", "a"))
	_, other := remotetest.NewKey(t)
	location := "sftp://" + login + "@" + address + "/a.csv"
	knowing := func(key ssh.PublicKey) string {
		return "?known_hosts=" + filepath.Join(folderWith(t, "hosts", knownhosts.Line([]string{address}, key)+"\n"), "hosts")
	}
	if text, err := read(t, parse(t, location+knowing(key))); text != "a" {
		t.Error(err)
	}
	refused(t, parse(t, location+"?known_hosts="+filepath.Join(t.TempDir(), "none")), "add ?host_key="+ssh.FingerprintSHA256(key))
	refused(t, parse(t, location+knowing(other)), "it has changed")
	refused(t, parse(t, location+"?host_key="+ssh.FingerprintSHA256(other)), "not the host_key")
	refused(t, parse(t, "sftp://tester:sesame@"+address+"/a.csv"+knowing(key)), "unable to authenticate")
}

func TestSFTPWithKey(t *testing.T) {
	identity, public := remotetest.NewKey(t)
	authorized := filepath.Join(folderWith(t, "keys", string(ssh.MarshalAuthorizedKey(public))), "keys")
	address, key := remotetest.SFTP(t, folderWith(t, "a.csv", "a"), "--authorized-keys", authorized)
	if text, err := read(t, parse(t,
		"sftp://tester@"+address+"/~/a.csv?identity="+identity+"&host_key="+ssh.FingerprintSHA256(key))); text != "a" {
		t.Error(err)
	}
}

// The system's roots are read once, so this is the only test with TLS.
func TestHTTPS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs SSL_CERT_FILE")
	}
	folder := folderWith(t, "a.csv", "a")
	downgrading := httptest.NewTLSServer(http.RedirectHandler("http://"+remotetest.HTTP(t, folder)+"/a.csv", http.StatusFound))
	defer downgrading.Close()
	private, err := x509.MarshalPKCS8PrivateKey(downgrading.TLS.Certificates[0].PrivateKey)
	must(t, err)
	var both bytes.Buffer
	must(t, errors.Join(pem.Encode(&both, &pem.Block{Type: "CERTIFICATE", Bytes: downgrading.Certificate().Raw}),
		pem.Encode(&both, &pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	certificate := filepath.Join(folderWith(t, "pem", both.String()), "pem")
	t.Setenv("SSL_CERT_FILE", certificate)

	address := remotetest.HTTP(t, folder, "--cert", certificate, "--key", certificate,
		"--user", remotetest.User, "--pass", remotetest.Password)
	if text, err := read(t, parse(t, "https://"+login+"@"+address+"/a.csv")); text != "a" {
		t.Error(err)
	}
	refused(t, parse(t, "https://"+address+"/a.csv?key=sesame"), "401")
	refused(t, parse(t, "https://"+login+"@"+strings.Replace(address, "127.0.0.1", "localhost", 1)+"/a.csv"), "certificate")
	refused(t, parse(t, downgrading.URL+"/a.csv"), "not https")
}

func TestBadURLsShowNoPassword(t *testing.T) {
	for location, want := range map[string]string{
		"sftp://me:open/sesame@host/a.csv":      "not valid",
		"sftp://me:12/sesame@host/a.csv":        "not valid",
		"sftp://me:12#sesame@host/a.csv":        "not valid",
		"s3://me:sesame@box/a.csv?endpont=host": `did you mean "endpoint"?`,
	} {
		if _, err := remote.Parse(location, 0); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}
