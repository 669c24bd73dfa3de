package remote

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func inSSHFolder(name string) string {
	home, _ := os.UserHomeDir() // without one, the file is simply not found
	return filepath.Join(home, ".ssh", name)
}

// checkHostKey accepts the key that the URL names, or else a known host's. There
// is no way to accept any key.
func checkHostKey(config *ssh.ClientConfig, host string, address *url.URL) error {
	query := address.Query()
	// A fingerprint is base64, whose plus signs a query turns into spaces.
	if pinned := strings.ReplaceAll(query.Get("host_key"), " ", "+"); pinned != "" {
		config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if shown := ssh.FingerprintSHA256(key); shown != pinned {
				return fmt.Errorf("the server's %s key is %s, not the host_key in the URL", key.Type(), shown)
			}
			return nil
		}
		return nil
	}
	file := cmp.Or(query.Get("known_hosts"), inSSHFolder("known_hosts"))
	known, err := knownhosts.New(file)
	if errors.Is(err, fs.ErrNotExist) {
		known, err = knownhosts.New()
	}
	if err != nil {
		return err
	}
	config.HostKeyAlgorithms = knownAlgorithms(known, host)
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		err := known(host, remote, key)
		if unknown, ok := errors.AsType[*knownhosts.KeyError](err); ok && len(unknown.Want) > 0 {
			return fmt.Errorf("the server's key, %s, is not the one in %s: it has changed, or this is another server", ssh.FingerprintSHA256(key), file)
		} else if ok {
			return fmt.Errorf("the server is not in %s; if its key is %s, connect once with ssh or add ?host_key=%[2]s to the URL", file, ssh.FingerprintSHA256(key))
		}
		return err
	}
	return nil
}

// knownAlgorithms lists the kinds of key that are known for a host. Left to
// itself, a server with several keys may show one of another kind.
func knownAlgorithms(known ssh.HostKeyCallback, host string) (algorithms []string) {
	probe, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // the size is right
	mismatch, _ := errors.AsType[*knownhosts.KeyError](known(host, &net.TCPAddr{}, probe))
	if mismatch == nil || len(mismatch.Want) == 0 {
		return nil
	}
	for _, want := range mismatch.Want {
		if want.Key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, want.Key.Type())
		}
	}
	return append(algorithms, ssh.SupportedAlgorithms().HostKeys...)
}

// authenticate uses the password or the identity in the URL, or else the agent
// and the usual key files.
func authenticate(ctx context.Context, config *ssh.ClientConfig, address *url.URL) error {
	password, hasPassword := address.User.Password()
	if identity := address.Query().Get("identity"); identity != "" {
		signer, err := readKey(identity, password)
		config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signer)}
		return err
	}
	if hasPassword {
		config.Auth = []ssh.AuthMethod{ssh.Password(password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return []string{password}[:min(1, len(questions))], nil
		})}
		return nil
	}
	var signers []ssh.Signer
	if socket, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		signers, _ = agent.NewClient(socket).Signers() // the key files may still do
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, err := readKey(inSSHFolder(name), ""); err == nil {
			signers = append(signers, signer)
		}
	}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	return nil
}

func readKey(file, passphrase string) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, errors.New(err.Error()) // not wrapped: it is not the remote file that is missing
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return signer, nil
}
