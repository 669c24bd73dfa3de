package conn

import (
	"cmp"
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

// Address is a parsed URL.
type Address struct {
	Config *mysqldriver.Config
	// SkipsHistory is set if the past rows of a system-versioned table may be left behind.
	SkipsHistory bool
	// tlsFiles are the URL's options that name certificates.
	tlsFiles                                map[string]string
	scheme                                  string
	connectTimeout, lockTimeout, runTimeout time.Duration
}

// String is the URL without its password and options.
func (a Address) String() string {
	shown := url.URL{Scheme: a.scheme, User: url.User(a.Config.User), Host: a.Config.Addr, Path: "/" + a.Config.DBName}
	if a.Config.Net == "unix" {
		shown.Host = ""
		shown.RawQuery = "socket=" + a.Config.Addr
	}
	return shown.String()
}

func urlOptions() []string {
	return []string{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "tls",
		"connect-timeout", "lock-timeout", "allow-cleartext-password",
		"skip-history"}
}

// isForOtherClients reports whether an option of an application's URL only tells its
// driver how to present values, and so means nothing here.
func isForOtherClients(option string) bool {
	return slices.Contains([]string{"charset", "parsetime", "serverversion"}, option)
}

// errBadURL quotes nothing, since any part of a malformed URL may be the password.
var errBadURL = errors.New("the URL is not of the form mysql://USER:PASSWORD@HOST:PORT/DATABASE; " +
	"in a password, write / ? # % and @ as %2F %3F %23 %25 and %40")

// ParseURL reads a mysql:// or mariadb:// URL. No error quotes the password.
func ParseURL(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Opaque != "" || strings.Contains(text, "#") ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return Address{}, errBadURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return Address{}, errBadURL
	}
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		name := strings.NewReplacer("_", "-", "sslmode", "ssl-mode").Replace(strings.ToLower(key))
		if !slices.Contains(urlOptions(), name) && !isForOtherClients(name) {
			return Address{}, fmt.Errorf("the URL has the unknown option %q%s", key,
				cmp.Or(names.Hint(name, urlOptions()), "; the options are "+strings.Join(urlOptions(), ", ")))
		}
		options[name] = query.Get(key)
	}

	config := mysqldriver.NewConfig()
	config.Logger = &mysqldriver.NopLogger{}
	config.MaxAllowedPacket = largestPacket
	config.User = cmp.Or(u.User.Username(), os.Getenv("USER"))
	config.DBName = strings.TrimPrefix(u.Path, "/")
	var hasPassword bool
	if config.Passwd, hasPassword = u.User.Password(); !hasPassword {
		config.Passwd = os.Getenv("MYSQL_PWD")
	}
	host := cmp.Or(u.Hostname(), "localhost")
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(host, cmp.Or(u.Port(), "3306"))
	if socket := options["socket"]; socket != "" {
		config.Net = "unix"
		config.Addr = socket
	}
	if config.AllowCleartextPasswords, err = strconv.ParseBool(cmp.Or(options["allow-cleartext-password"], "false")); err != nil {
		return Address{}, errors.New("allow-cleartext-password is true or false")
	}
	if err := configureTLS(config, host, options); err != nil {
		return Address{}, err
	}
	a := Address{Config: config, scheme: u.Scheme}
	a.tlsFiles = map[string]string{"ssl-ca": options["ssl-ca"], "ssl-cert": options["ssl-cert"], "ssl-key": options["ssl-key"]}
	if a.SkipsHistory, err = strconv.ParseBool(cmp.Or(options["skip-history"], "false")); err != nil {
		return Address{}, errors.New("skip-history is true or false")
	}
	if a.connectTimeout, err = duration(options, "connect-timeout", defaultConnectTimeout); err != nil {
		return Address{}, err
	}
	if a.lockTimeout, err = duration(options, "lock-timeout", defaultLockTimeout); err != nil {
		return Address{}, err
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

// Patience is how long an online change goes on trying to get a table.
func (a Address) Patience() time.Duration { return a.runTimeout }

// OptionFile is the address, without its password, for a program that uses the server's client library.
func (a Address) OptionFile() string {
	options := maps.Clone(a.tlsFiles)
	options["user"] = a.Config.User
	if host, port, err := net.SplitHostPort(a.Config.Addr); a.Config.Net == "tcp" && err == nil {
		options["host"] = host
		options["port"] = port
		options["protocol"] = "tcp"
	} else {
		options["socket"] = a.Config.Addr
	}
	if a.Config.TLS != nil && !a.Config.AllowFallbackToPlaintext {
		options["ssl-verify-server-cert"] = "1" // nothing less keeps the library from going without TLS
	}
	text := "[client]\n"
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if value := options[name]; value != "" {
			text += name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + "\"\n"
		}
	}
	return text
}
