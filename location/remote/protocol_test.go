package remote_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/schemactl/schemactl/internal/remotetest"
	"github.com/schemactl/schemactl/location/remote"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, status int, header, value, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func reads(t *testing.T, file remote.File, want string) {
	t.Helper()
	if text, err := read(t, file); text != want || err != nil {
		t.Errorf("%s: got %q, %v", file, text, err)
	}
}

func TestPartOfAFileIsRefused(t *testing.T) {
	refused(t, parse(t, answering(t, 206, "Content-Range", "bytes 0-2/9", "abc")+"/a.csv"), "not the whole file")
	refused(t, parse(t, answering(t, 200, "Content-Range", "bytes 6-8/9", "abc")+"/a.csv"), "not the whole file")
	refused(t, parse(t, answering(t, 202, "Location", "/later", "wait")+"/a.csv"), "not the whole file")
	reads(t, parse(t, answering(t, 206, "Content-Range", "bytes 0-2/3", "abc")+"/a.csv"), "abc")
}

func compressed[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	writer := newWriter(&out)
	fmt.Fprint(writer, text)
	must(t, writer.Close())
	return out.String()
}

func TestContentEncodingIsUndone(t *testing.T) {
	zipped := compressed(t, gzip.NewWriter, "abc")
	at := func(encoding, body, path string) remote.File {
		return parse(t, answering(t, 200, "Content-Encoding", encoding, body)+path)
	}
	reads(t, at("gzip", zipped, "/a.xlsx"), "abc")
	reads(t, at("gzip, deflate", compressed(t, zlib.NewWriter, zipped), "/a.xlsx"), "abc")
	reads(t, at("gzip", zipped, "/a.csv.gz"), zipped)
	reads(t, at("UTF-8", "abc", "/a.csv"), "abc")
	refused(t, at("gzip", zipped[:len(zipped)-4], "/a.csv"), "cut short")
	refused(t, at("br", "abc", "/a.csv"), "Content-Encoding br")
}

func TestBusyServerIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	busyOnce := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if asked.Add(1)%2 == 1 {
			w.Header().Set("Retry-After", map[string]string{"GET": "1", "PUT": "0"}[r.Method])
			w.WriteHeader(http.StatusTooManyRequests)
		} else if r.Method == http.MethodPut && string(body) != "sent" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, "abc")
	})
	file, err := remote.Parse(busyOnce+"/a.csv", 700*time.Millisecond) // the wait is no stall
	must(t, err)
	reads(t, file, "abc")
	must(t, file.Upload(t.Context(), filepath.Join(folderWith(t, "a.csv", "sent"), "a.csv")))
	refused(t, parse(t, answering(t, 429, "Retry-After", "0", "")+"/a.csv"), "429")
	refused(t, parse(t, answering(t, 429, "Retry-After", "86400", "")+"/a.csv"), "Retry-After: 86400")
}

func TestHeadersGoToTheFirstServerAlone(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "key=", r.Header.Get("X-Key")) }
	other := serve(t, echo)
	headers := map[string]string{"x-key": "sesame"}
	reads(t, parse(t, other+"/a.csv").WithHeaders(headers), "key=sesame")
	reads(t, parse(t, answering(t, 302, "Location", other+"/a.csv", "")+"/a.csv").WithHeaders(headers), "key=")
}

// withoutAWS leaves the library no credentials, and no place outside the test to look for any.
func withoutAWS(t *testing.T) {
	for _, name := range strings.Fields(`ACCESS_KEY_ID ACCESS_KEY SECRET_ACCESS_KEY SECRET_KEY SESSION_TOKEN PROFILE REGION DEFAULT_REGION
		CONTAINER_AUTHORIZATION_TOKEN CONTAINER_AUTHORIZATION_TOKEN_FILE WEB_IDENTITY_TOKEN_FILE CONTAINER_CREDENTIALS_RELATIVE_URI`) {
		t.Setenv("AWS_"+name, "")
	}
	folder := folderWith(t, "credentials", "[half]\naws_access_key_id = id\n")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(folder, "credentials"))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(folder, "config"))
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", answering(t, 403, "Server", "test", ""))
}

func TestFailedCredentialsAreNoAnonymousAccess(t *testing.T) {
	withoutAWS(t)
	public := answering(t, 200, "Last-Modified", time.Now().UTC().Format(http.TimeFormat), "abc")
	path := "box/a.csv?region=us-east-1&endpoint=" + public
	reads(t, parse(t, "s3://"+path+"&credentials=none"), "abc")
	refused(t, parse(t, "s3://"+path), "add ?credentials=none")
	refused(t, parse(t, "s3://id@"+path), "no credentials from the URL")
	refused(t, parse(t, "s3://"+path+"&profile=none"), `profile "none"`)
	refused(t, parse(t, "s3://"+path+"&credentials=instance"), "this machine's role")
	t.Setenv("AWS_PROFILE", "half")
	refused(t, parse(t, "s3://"+path), `profile "half"`)
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	refused(t, parse(t, "s3://"+path), "AWS_SECRET_ACCESS_KEY")
}

func TestBucketIsFoundInItsOwnRegion(t *testing.T) {
	withoutAWS(t)
	t.Setenv("AWS_REGION", "us-east-1")
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/"):
			w.WriteHeader(http.StatusMovedPermanently)
			fmt.Fprint(w, "<Error><Code>PermanentRedirect</Code></Error>")
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, "<ListBucketResult><Contents><Key>a.csv</Key></Contents></ListBucketResult>")
		case r.Method == http.MethodPut && string(body) != "sent":
			w.WriteHeader(http.StatusBadRequest)
		default:
			fmt.Fprint(w, "abc")
		}
	})
	files, err := parse(t, "s3://id:key@box/*.csv?endpoint="+endpoint).Glob(t.Context())
	if err != nil || len(files) != 1 {
		t.Fatal(files, err)
	}
	reads(t, files[0], "abc")
	must(t, files[0].Upload(t.Context(), filepath.Join(folderWith(t, "a.csv", "sent"), "a.csv")))
	if found, err := files[0].Exists(t.Context()); !found {
		t.Error(err)
	}
}

func TestAnyKeyOfTheServerMayBeNamed(t *testing.T) {
	curved, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	classic, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	flags := []string{"--user", remotetest.User, "--pass", remotetest.Password, "--authorized-keys", ""}
	var keys []ssh.PublicKey
	for _, private := range []any{curved, classic} {
		block, err := ssh.MarshalPrivateKey(private, "")
		must(t, err)
		signer, err := ssh.NewSignerFromKey(private)
		must(t, err)
		keys = append(keys, signer.PublicKey())
		flags = append(flags, "--key", filepath.Join(folderWith(t, "key", string(pem.EncodeToMemory(block))), "key"))
	}
	address, last := remotetest.SFTP(t, folderWith(t, "a.csv", "a"), flags...)
	_, stranger := remotetest.NewKey(t)
	pinned := "sftp://" + login + "@" + address + "/a.csv?host_key="
	for _, key := range append(keys, last) {
		reads(t, parse(t, pinned+ssh.FingerprintSHA256(key)), "a")
		refused(t, parse(t, pinned+ssh.FingerprintSHA256(stranger)), ssh.FingerprintSHA256(key))
	}
}
