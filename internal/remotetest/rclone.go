// Package remotetest serves a folder over http, s3 and sftp on loopback, with rclone.
package remotetest

import (
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/schemactl/schemactl/internal/testdb"
)

// The credentials that every server takes. The password needs escaping in a URL.
const (
	User     = "tester"
	Password = "open/sesame@42"
)

// rclone finds a build that can serve a protocol, in SCHEMACTL_TEST_BIN or on PATH.
func rclone(t testing.TB, protocol string) string {
	t.Helper()
	for _, folder := range slices.Concat(filepath.SplitList(os.Getenv("SCHEMACTL_TEST_BIN")), filepath.SplitList(os.Getenv("PATH"))) {
		if program, err := exec.LookPath(filepath.Join(folder, "rclone")); err == nil {
			if help, _ := exec.Command(program, "serve", "--help").Output(); strings.Contains(string(help), "\n  "+protocol+" ") {
				return program
			}
		}
	}
	testdb.Missing(t, "an rclone that serves "+protocol)
	return ""
}

// serve returns the address of a server that ends with the test.
func serve(t testing.TB, protocol, folder string, flags ...string) string {
	t.Helper()
	program := rclone(t, protocol)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	own := t.TempDir()
	_ = listener.Close()
	server := exec.Command(program, append([]string{"serve", protocol, folder, "--addr", address, "--dir-cache-time", "0s",
		"--config", filepath.Join(own, "rclone.conf"), "--cache-dir", own}, flags...)...)
	var log strings.Builder
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- server.Wait(); close(exited) }()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		for range exited {
			continue // until it is gone
		}
	})
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return address
		}
		select {
		case err := <-exited:
			t.Fatalf("rclone: %v\n%s", err, &log)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// HTTP returns the address of a server that needs no password.
func HTTP(t testing.TB, folder string, flags ...string) string {
	return serve(t, "http", folder, flags...)
}

// S3 returns the address of a server whose buckets are the folder's folders.
func S3(t testing.TB, folder string) string {
	return serve(t, "s3", folder, "--auth-key", User+","+Password)
}

// SFTP returns the address of a server, and its host key.
func SFTP(t testing.TB, folder string, flags ...string) (string, ssh.PublicKey) {
	file, key := NewKey(t)
	if len(flags) == 0 {
		flags = []string{"--user", User, "--pass", Password, "--authorized-keys", ""}
	}
	return serve(t, "sftp", folder, append(flags, "--key", file)...), key
}

// NewKey returns the file of a new private key, and its public key.
func NewKey(t testing.TB) (string, ssh.PublicKey) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil) // its source of randomness never fails
	file := filepath.Join(t.TempDir(), "key")
	block, err := ssh.MarshalPrivateKey(private, "")
	if err == nil {
		err = os.WriteFile(file, pem.EncodeToMemory(block), 0o600)
	}
	key, keyErr := ssh.NewPublicKey(public)
	if err != nil || keyErr != nil {
		t.Fatal(err, keyErr)
	}
	return file, key
}
