// Library does a command's work through the public packages alone, so that the
// benchmark can time the Go API as a whole process:
//
//	library load SOURCE TARGET
//	library diff SOURCE TARGET
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, verb, from, to string) error {
	source, err := location.OpenSource(ctx, from, location.Options{})
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := location.OpenTarget(ctx, to, location.Options{})
	if err != nil {
		return err
	}
	defer target.Close()
	if verb == "load" {
		_, err := schemasync.Load(ctx, source, target, schemasync.Options{})
		return err
	}
	plan, err := schemasync.Diff(ctx, source, target, schemasync.Options{})
	if err != nil {
		return err
	}
	script, err := plan.SQL()
	fmt.Print(script)
	return err
}
