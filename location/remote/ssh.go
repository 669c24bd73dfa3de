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
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func inSSHFolder(name string) string {
	home, _ := os.UserHomeDir() // without one, the file is simply not found
	return filepath.Join(home, ".ssh", name)
}

// connectSSH accepts the host key that the URL names, or else a known host's. There is no way to accept any key.
func connectSSH(w *watch, host string, config *ssh.ClientConfig, address *url.URL) (*ssh.Client, error) {
	query := address.Query()
	// A fingerprint is base64, whose plus signs a query turns into spaces.
	if fingerprint := strings.ReplaceAll(query.Get("host_key"), " ", "+"); fingerprint != "" {
		return connectToKey(w, host, config, strings.TrimRight(fingerprint, "="))
	}
	if err := trustKnownHosts(config, host, cmp.Or(query.Get("known_hosts"), inSSHFolder("known_hosts"))); err != nil {
		return nil, err
	}
	return handshake(w, host, config)
}

func handshake(w *watch, host string, config *ssh.ClientConfig) (*ssh.Client, error) {
	conn, err := w.dial(w.ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, host, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}

// connectToKey asks for one kind of key after another, since a server shows only
// one in a handshake. No password is sent until the key has matched.
func connectToKey(w *watch, host string, config *ssh.ClientConfig, fingerprint string) (*ssh.Client, error) {
	all := slices.Concat(ssh.SupportedAlgorithms().HostKeys, []string{ssh.KeyAlgoRSA})
	config.HostKeyAlgorithms = slices.DeleteFunc(all, func(algorithm string) bool { return strings.Contains(algorithm, "-cert-") })
	var others []string
	for len(config.HostKeyAlgorithms) > 0 {
		var other ssh.PublicKey
		config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if ssh.FingerprintSHA256(key) == fingerprint {
				return nil
			}
			other = key
			return errors.New("the server has shown another key")
		}
		client, err := handshake(w, host, config)
		if _, noMore := errors.AsType[*ssh.AlgorithmNegotiationError](err); noMore && len(others) > 0 {
			break
		}
		if err == nil || other == nil {
			return client, err
		}
		others = append(others, other.Type()+" "+ssh.FingerprintSHA256(other))
		before := len(config.HostKeyAlgorithms)
		config.HostKeyAlgorithms = slices.DeleteFunc(config.HostKeyAlgorithms, func(algorithm string) bool {
			return slices.Contains(algorithmsOf(other), algorithm)
		})
		if len(config.HostKeyAlgorithms) == before {
			break
		}
	}
	return nil, fmt.Errorf("the server has %s, and not the host_key in the URL", strings.Join(others, ", "))
}

// algorithmsOf lists the ways to sign with a key, the safest first.
func algorithmsOf(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}

func trustKnownHosts(config *ssh.ClientConfig, host, file string) error {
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
		unknown, ok := errors.AsType[*knownhosts.KeyError](err)
		switch shown := ssh.FingerprintSHA256(key); {
		case !ok:
			return err
		case len(unknown.Want) > 0:
			return fmt.Errorf("the server's key, %s, is not the one in %s: it has changed, or this is another server", shown, file)
		default:
			return fmt.Errorf("the server is not in %s; if its key is %s, connect once with ssh or add ?host_key=%[2]s to the URL",
				file, shown)
		}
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
		algorithms = append(algorithms, algorithmsOf(want.Key)...)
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
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return []string{password}[:min(1, len(questions))], nil
		}
		config.Auth = []ssh.AuthMethod{ssh.Password(password), ssh.KeyboardInteractive(answer)}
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
