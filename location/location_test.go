package location_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/location"
)

func ExampleOpenSource() {
	ctx := context.Background()
	source, err := location.OpenSource(ctx, "../examples/nursery.xlsx", location.Options{})
	if err != nil {
		log.Fatal(err)
	}
	s, err := source.Inspect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(s.Tables), "tables", source.Close())
	// Output: 4 tables <nil>
}

func TestDefaultTarget(t *testing.T) {
	for source, want := range map[string]string{
		"shop.xlsx": "shop.sqlite", "in/shop.v2.csv.gz": "in/shop.v2.sqlite", "schema.sql": "schema.sqlite",
		"shop.sqlite": "", "postgres://db.invalid/shop": "", "-": "",
	} {
		if got, err := location.DefaultTarget(source); filepath.ToSlash(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, seed := range []string{"", "@", "a/b#c?d", ":%", "two words", ":/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		if strings.ContainsAny(middle, "\r\n") {
			t.Skip("a location is one line")
		}
		for _, scheme := range []string{"oracle://", "postgres:/", "jdbc:postgresql://", ""} {
			url := scheme + "app:qq" + middle + "zz@db.invalid/shop"
			_, err := location.OpenSource(t.Context(), url, location.Options{})
			if text := err.Error(); strings.Contains(text, "qq") || strings.Contains(text, "zz") ||
				!strings.Contains(text, "db.invalid/shop") {
				t.Fatalf("%q gave %s", url, text)
			}
		}
	})
}
