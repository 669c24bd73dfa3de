package docs_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/render/internal/rendertest"
)

// firefox drives that browser by Marionette, its own protocol: each message is JSON after its length and a colon.
type firefox struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func newFirefox(t *testing.T) firefox {
	program := testdb.Program(t, "firefox-esr", "firefox")
	profile := t.TempDir()
	// The system chooses the port. With no names to resolve, the browser reaches no service of its own.
	const preferences = `user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);`
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o600))
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--offline", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	must(t, cmd.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // it has been told to quit, or is killed
	})
	deadline := time.Now().Add(2 * time.Minute)
	var port []byte
	for ; len(port) == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Firefox does not listen")
		}
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+string(port))
	must(t, err)
	must(t, conn.SetDeadline(deadline))
	f := firefox{t, conn, bufio.NewReader(conn)}
	f.read() // its greeting
	f.call("WebDriver:NewSession", nil)
	t.Cleanup(func() {
		defer conn.Close()
		f.call("Marionette:Quit", nil)
	})
	return f
}

func (f firefox) read() []byte {
	var length int
	_, err := fmt.Fscanf(f.replies, "%d:", &length)
	must(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.replies, message)
	must(f.t, err)
	return message
}

// call returns the value of a command.
func (f firefox) call(command string, parameters map[string]any) any {
	f.t.Helper()
	if parameters == nil {
		parameters = map[string]any{}
	}
	request, err := json.Marshal([]any{0, 1, command, parameters})
	must(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	must(f.t, err)
	var failure any
	var result struct{ Value any }
	must(f.t, json.Unmarshal(f.read(), &[]any{new(int), new(int), &failure, &result}))
	if failure != nil {
		f.t.Fatalf("%s: %v", command, failure)
	}
	return result.Value
}

func (f firefox) open(file string) {
	f.call("WebDriver:Navigate", map[string]any{"url": (&url.URL{Scheme: "file", Path: filepath.ToSlash(file)}).String()})
}

func (f firefox) value(expression string) any {
	f.t.Helper()
	return f.call("WebDriver:ExecuteScript", map[string]any{"script": "return " + expression, "args": []any{}})
}

func TestFirefoxKeepsTheThemeBetweenLocalFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a second browser")
	}
	page := site(t, rendertest.Library(), docs.Options{})
	f := newFirefox(t)
	expect := func(when, want string) {
		t.Helper()
		if got := f.value("document.documentElement.dataset.theme"); got != want {
			t.Errorf("%s the theme is %v, want %s", when, got, want)
		}
	}
	f.open(page("index"))
	expect("at first", "light")
	f.open(page("tables/books"))
	f.value(`document.getElementById("theme").click()`)
	f.call("WebDriver:Back", nil)
	expect("after Back", "dark")
	f.open(page("objects/overdue"))
	expect("on another page", "dark")
	if readable := f.value(`document.querySelector(".canvas svg").getScreenCTM().a * 14 >= 11`); readable != true {
		t.Error("the picture cannot be read")
	}
}
