package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/base/names"
)

const (
	defaultConnectTimeout = 10 * time.Second
	// defaultLockTimeout is short: while DDL waits for a table, so does everybody else.
	defaultLockTimeout = 10 * time.Second
	// defaultRunTimeout is how long a run waits for another to finish.
	defaultRunTimeout = 5 * time.Minute
	largestPacket     = 1 << 30
)

// address is a parsed URL.
type address struct {
	config                                  *mysqldriver.Config
	scheme                                  string
	connectTimeout, lockTimeout, runTimeout time.Duration
}

func (a address) String() string {
	shown := url.URL{Scheme: a.scheme, User: url.User(a.config.User), Host: a.config.Addr, Path: "/" + a.config.DBName}
	if a.config.Net == "unix" {
		shown.Host, shown.RawQuery = "", "socket="+a.config.Addr
	}
	return shown.String()
}

func urlOptions() []string {
	return []string{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "tls", "connect-timeout", "lock-timeout", "allow-cleartext-password"}
}

// isForOtherClients reports whether an option of an application's URL only tells its
// driver how to present values, and so means nothing here.
func isForOtherClients(option string) bool {
	return slices.Contains([]string{"charset", "parsetime", "serverversion"}, option)
}

// errBadURL quotes nothing, since any part of a malformed URL may be the password.
var errBadURL = errors.New("the URL is not of the form mysql://USER:PASSWORD@HOST:PORT/DATABASE; " +
	"in a password, write / ? # % and @ as %2F %3F %23 %25 and %40")

func parseURL(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Opaque != "" || strings.Contains(text, "#") ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return address{}, errBadURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, errBadURL
	}
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		name := strings.NewReplacer("_", "-", "sslmode", "ssl-mode").Replace(strings.ToLower(key))
		if !slices.Contains(urlOptions(), name) && !isForOtherClients(name) {
			return address{}, fmt.Errorf("the URL has the unknown option %q%s", key,
				cmp.Or(names.Hint(name, urlOptions()), "; the options are "+strings.Join(urlOptions(), ", ")))
		}
		options[name] = query.Get(key)
	}

	config := mysqldriver.NewConfig()
	config.Logger, config.MaxAllowedPacket = &mysqldriver.NopLogger{}, largestPacket
	config.User, config.DBName = cmp.Or(u.User.Username(), os.Getenv("USER")), strings.TrimPrefix(u.Path, "/")
	var hasPassword bool
	if config.Passwd, hasPassword = u.User.Password(); !hasPassword {
		config.Passwd = os.Getenv("MYSQL_PWD")
	}
	host := cmp.Or(u.Hostname(), "localhost")
	if config.Net, config.Addr = "unix", options["socket"]; config.Addr == "" {
		config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(u.Port(), "3306"))
	}
	if config.AllowCleartextPasswords, err = strconv.ParseBool(cmp.Or(options["allow-cleartext-password"], "false")); err != nil {
		return address{}, errors.New("allow-cleartext-password is true or false")
	}
	if err := configureTLS(config, host, options); err != nil {
		return address{}, err
	}
	a := address{config: config, scheme: u.Scheme}
	if a.connectTimeout, err = duration(options, "connect-timeout", defaultConnectTimeout); err != nil {
		return address{}, err
	}
	if a.lockTimeout, err = duration(options, "lock-timeout", defaultLockTimeout); err != nil {
		return address{}, err
	}
	a.runTimeout, err = duration(options, "lock-timeout", defaultRunTimeout)
	return a, err
}

func duration(options map[string]string, name string, fallback time.Duration) (time.Duration, error) {
	text := options[name]
	if text == "" {
		return fallback, nil
	}
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%s=%s is not a length of time such as 30s or 5m", name, options[name])
	}
	return d, nil
}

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
