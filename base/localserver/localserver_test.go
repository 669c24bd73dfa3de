//go:build unix

package localserver_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/base/localserver"
	"github.com/schemactl/schemactl/internal/testdb"
)

func TestServerGoesWhenItsOwnerIsKilled(t *testing.T) {
	const variable = "SCHEMACTL_TEST_VICTIM"
	installed, err := localserver.Find(t.Context(), localserver.Postgres)
	if err != nil {
		testdb.Program(t, "postgres") // which skips the test, or fails it where servers are required
		t.Fatal(err)
	}
	if os.Getenv(variable) != "" {
		server, err := installed.Start(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(server.URL)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	_, inErr := child.StdinPipe()
	output, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	address, err := url.Parse(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(line)
	}
	folder := address.Query().Get("host")
	if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder %q is %v (%v)", folder, info, err)
	}
	client, err := net.Dial("unix", filepath.Join(folder, ".s.PGSQL.5432"))
	if err == nil {
		err = awaitBackend(client)
	}
	if err := errors.Join(err, child.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait() // it was killed
	deadline := time.Now().Add(30 * time.Second)
	_ = client.SetDeadline(deadline)
	if _, err := io.ReadAll(client); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the server still runs")
	}
	for _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist); _, err = os.Stat(folder) {
		if time.Now().After(deadline) {
			t.Fatal("the folder is left")
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// awaitBackend asks for TLS, and reads the answer. A server that is stopping would wait
// a minute for a client that it has only just accepted.
func awaitBackend(client net.Conn) error {
	sslRequest := []byte{0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f}
	if _, err := client.Write(sslRequest); err != nil {
		return err
	}
	_, err := client.Read(make([]byte, 1))
	return err
}
