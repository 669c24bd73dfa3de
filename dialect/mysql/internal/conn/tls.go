package conn

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"
)

// configureTLS follows the mysql client's --ssl-mode. The option tls takes the
// Go driver's words for the same.
func configureTLS(config *mysqldriver.Config, host string, options map[string]string) error {
	mode := strings.ReplaceAll(strings.ToLower(cmp.Or(options["ssl-mode"], options["tls"])), "_", "-")
	switch {
	case mode != "":
	case options["ssl-ca"] != "":
		mode = "verify-ca"
	case options["ssl-cert"] != "" || config.AllowCleartextPasswords && config.Net == "tcp":
		mode = "required"
	case config.Net == "unix":
		mode = "disabled"
	default:
		mode = "preferred"
	}
	settings := &tls.Config{ServerName: host, InsecureSkipVerify: true}
	if path := options["ssl-ca"]; path != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", path)
		}
	}
	if options["ssl-cert"] != "" || options["ssl-key"] != "" {
		pair, err := tls.LoadX509KeyPair(options["ssl-cert"], cmp.Or(options["ssl-key"], options["ssl-cert"]))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	switch mode {
	case "disabled", "disable", "false":
		return nil
	case "preferred", "prefer":
		config.AllowFallbackToPlaintext = true
	case "required", "require", "skip-verify":
		if settings.RootCAs != nil {
			settings.VerifyConnection = chainVerifier(settings.RootCAs)
		}
	case "verify-ca":
		settings.VerifyConnection = chainVerifier(settings.RootCAs)
	case "verify-identity", "verify-full", "true":
		settings.InsecureSkipVerify = false
	default:
		return fmt.Errorf("ssl-mode is disabled, preferred, required, verify-ca or verify-identity, not %q", mode)
	}
	config.TLS = settings
	return nil
}

// chainVerifier checks who signed the server's certificate, but not its name.
func chainVerifier(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates}); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
