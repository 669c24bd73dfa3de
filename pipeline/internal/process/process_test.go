//go:build unix

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func output(ctx context.Context, p Pipe) (string, error) {
	running, err := p.Start(ctx)
	if err != nil {
		return "", err
	}
	defer running.Close()
	text, err := io.ReadAll(running)
	return string(text), err
}

func TestPipe(t *testing.T) {
	got, err := output(t.Context(), Pipe{
		Commands: [][]string{{"sort"}, shell(`cat; echo "$WORD" "$0"`)}, Env: []string{"WORD=$(x); y"}, Stdin: strings.NewReader("b\na\n"),
	})
	if got != "a\nb\n$(x); y sh\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailures(t *testing.T) {
	for want, p := range map[string]Pipe{
		"sh: exit status 3\n  bad block":   {Commands: [][]string{shell("echo a; echo bad block >&2; exit 3"), {"cat"}}},
		"sh: exit status 4\n  late":        {Commands: [][]string{{"yes"}, shell("exec <&-; sleep 0.2; echo late >&2; exit 4")}},
		"sh: exit status 5":                {Commands: [][]string{{"sleep", "600"}, shell("exit 5")}},
		"sh: exit status 6":                {Commands: [][]string{shell("exec >&-; sleep 0.2; exit 6")}},
		"yes: signal: broken pipe":         {Commands: [][]string{{"yes"}, {"head", "-n", "1"}}},
		`exec: "gzip -d": executable file`: {Commands: [][]string{{"sleep", "600"}, {"gzip -d"}}},
		"sleep gave no output and took no": {Commands: [][]string{{"sleep", "600"}}, IdleTimeout: 100 * time.Millisecond},
		"unexpected EOF": {Commands: [][]string{{"cat"}},
			Stdin: io.MultiReader(strings.NewReader("a"), iotest.ErrReader(io.ErrUnexpectedEOF))},
		"sh gave no output and took no inpu": {Commands: [][]string{shell("exec >&-; sleep 600")}, IdleTimeout: 100 * time.Millisecond},
	} {
		if _, err := output(t.Context(), p); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

type trickle struct{ left int }

func (r *trickle) Read(to []byte) (int, error) {
	if r.left--; r.left < 0 {
		return 0, io.EOF
	}
	time.Sleep(100 * time.Millisecond)
	return copy(to, "a\n"), nil
}

func TestTakingInputIsNotIdle(t *testing.T) {
	got, err := output(t.Context(), Pipe{Commands: [][]string{{"wc", "-l"}}, Stdin: &trickle{20}, IdleTimeout: 1500 * time.Millisecond})
	if strings.TrimSpace(got) != "20" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// The grandchild ignores SIGTERM, and holds a named pipe open for as long as it lives.
func TestStopEndsTheWholeGroup(t *testing.T) {
	for _, interrupted := range []bool{false, true} {
		alive := filepath.Join(t.TempDir(), "alive")
		if err := syscall.Mkfifo(alive, 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		running, err := Pipe{Commands: [][]string{append(shell(`(trap "" TERM; exec sleep 600 >"$0") & wait`), alive)}}.Start(ctx)
		if err != nil {
			t.Fatal(err)
		}
		watch, err := os.Open(alive)
		if err != nil {
			t.Fatal(err)
		}
		if interrupted {
			interrupt()
			if _, err := io.ReadAll(running); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
		_ = errors.Join(running.Close(), watch.SetReadDeadline(time.Now().Add(20*time.Second)))
		if _, err := io.ReadAll(watch); err != nil {
			t.Errorf("the grandchild lives on: %v", err)
		}
		_ = watch.Close()
		interrupt()
	}
}
