package markdown

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

const longestSlug = 100

// Slugs spells each name so that it is safe in a URL and as a file name, and
// distinct on a file system that ignores case. A name that had to change gets
// a hash, rather than a number that would move when another table is added.
func Slugs(ids []schema.ObjectID) map[schema.ObjectID]string {
	spelled := make(map[string]int, len(ids))
	for _, id := range ids {
		spelled[strings.ToLower(id.Name.String())]++
	}
	slugs := make(map[schema.ObjectID]string, len(ids))
	for _, id := range ids {
		slug := schema.Name{Namespace: plain(id.Namespace), Name: plain(id.Name.Name)}.String()
		if slug != id.Name.String() || slug == "" || spelled[strings.ToLower(slug)] > 1 || len(slug) > longestSlug {
			parts := []string{id.Namespace, id.Name.Name, string(id.Kind), id.Table, id.Arguments}
			sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
			slug = slug[:min(len(slug), longestSlug)] + "-" + hex.EncodeToString(sum[:5])
		}
		slugs[id] = slug
	}
	return slugs
}

// plain keeps hyphens out, so that no name spells another's hashed slug.
func plain(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	// Windows reserves these names for devices, whatever the extension.
	if slices.Contains([]string{"con", "prn", "aux", "nul", "com", "lpt"}, strings.ToLower(strings.TrimRight(name, "0123456789"))) {
		name += "_"
	}
	return name
}
