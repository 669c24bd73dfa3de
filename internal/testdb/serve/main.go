// Serve starts a test server of every installed version and keeps them until
// it is interrupted. With the variable that it prints, test runs share them
// instead of starting their own.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/schemactl/schemactl/internal/testdb"
)

func main() {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var urls []string
	for _, installation := range testdb.Usual() {
		server, err := installation.Start(testdb.Options{})
		if err != nil {
			return err
		}
		defer server.Close()
		fmt.Printf("# %s: %s\n", server.Name, server.URL)
		urls = append(urls, server.URL)
	}
	if len(urls) == 0 {
		return fmt.Errorf("none of %v is installed", testdb.Engines())
	}
	fmt.Printf("export SCHEMACTL_TEST_SERVERS='%s'\n", strings.Join(urls, " "))
	<-ctx.Done()
	return nil
}
