package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func renaming(change schema.Change, taken *naming.Set) []string {
	rename := func(from, to string) string {
		return "ALTER TABLE " + syntax.Quote(from) + " RENAME TO " + syntax.Quote(to)
	}
	switch c := change.(type) {
	case schema.RenameColumn:
		return []string{fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s",
			syntax.Quote(c.Table.Name), syntax.Quote(c.From), syntax.Quote(c.To))}
	case schema.RenameTable:
		if syntax.SameName(c.From.Name, c.To.Name) {
			between := taken.Claim("renaming_" + c.To.Name)
			return []string{rename(c.From.Name, between), rename(between, c.To.Name)}
		}
		return []string{rename(c.From.Name, c.To.Name)}
	default:
		return nil
	}
}

// withDependents adds the views and triggers that need any of the objects.
func withDependents(s *schema.Schema, objects map[schema.ObjectID]bool) map[schema.ObjectID]bool {
	all := maps.Clone(objects)
	missing := map[schema.Name]bool{}
	for _, object := range s.ObjectsInOrder() {
		id := object.ID()
		if id.Kind != schema.VirtualTable && slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool { return missing[name] }) {
			all[id] = true
		}
		if all[id] && syntax.IsRelation(object) {
			missing[id.Name] = true
		}
	}
	return all
}

// objectKey knows an object whatever its table is called.
type objectKey struct {
	kind schema.ObjectKind
	name string
}

// followRenames rewords the objects that stay, as the engine would. It tries with
// all of them, and failing that with only those that will be there at the time.
func followRenames(ctx context.Context, stored *schema.Schema, renames []schema.Change,
	leaving, absent map[schema.ObjectID]bool, before, after *schema.Schema) error {
	reworded, err := tryRenames(ctx, stored, renames, nil)
	if err != nil {
		if reworded, err = tryRenames(ctx, stored, renames, absent); err != nil {
			return err
		}
	}
	for _, object := range slices.Concat(before.ObjectsInOrder(), after.ObjectsInOrder()) {
		if definition := reworded[objectKey{object.Kind, object.Name}]; definition != "" && !leaving[object.ID()] {
			object.Definition = definition
		}
	}
	err = checkIndexedContent(before, renames, leaving)
	if len(absent) == len(leaving) {
		return err
	}
	// What was not reworded may still have the old names.
	broken, compileErr := findBroken(ctx, after)
	for _, object := range after.Objects {
		if id := object.ID(); absent[id] && !leaving[id] && broken[id] != nil && reworded[objectKey{id.Kind, object.Name}] == "" {
			err = errors.Join(err, wouldStop(id, broken[id]))
		}
	}
	return errors.Join(err, compileErr)
}

func tryRenames(ctx context.Context, stored *schema.Schema, renames []schema.Change,
	without map[schema.ObjectID]bool) (map[objectKey]string, error) {
	left := map[objectKey]bool{}
	for id := range without {
		left[objectKey{id.Kind, id.Name.Name}] = true
	}
	objects := slices.DeleteFunc(slices.Clone(stored.Objects), func(o schema.Object) bool { return left[objectKey{o.Kind, o.Name}] })
	scratch, err := newScratch(ctx, conn.PrivateDatabase, stored.Tables, objects)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	for _, object := range objects {
		if object.Kind == schema.Trigger {
			scratch.try(ctx, object.ID(), object.Definition)
		}
	}
	taken := syntax.NamesIn(stored)
	for _, rename := range renames {
		// The scratch database lacks the tables that no object names.
		if err := scratch.Run(ctx, renaming(rename, taken)...); err != nil && !strings.HasPrefix(err.Error(), "no such table") {
			return nil, fmt.Errorf("%s: cannot %s: %w", rename.Subject(), rename, err)
		}
	}
	entries, err := inspect.ReadCatalog(ctx, scratch.Conn, "sqlite_master")
	reworded := map[objectKey]string{}
	for _, object := range inspect.ObjectsIn(entries) {
		reworded[objectKey{object.Kind, object.Name}] = object.Definition
	}
	return reworded, err
}

// checkIndexedContent refuses a rename under a text index, which SQLite does not follow.
func checkIndexedContent(s *schema.Schema, renames []schema.Change, leaving map[schema.ObjectID]bool) (err error) {
	for _, object := range s.Objects {
		if object.Kind != schema.VirtualTable || leaving[object.ID()] {
			continue
		}
		v := syntax.ParseVirtual(object.Definition)
		for _, rename := range renames {
			if isRenamedUnder(v, rename) {
				err = errors.Join(err, fmt.Errorf("%s: cannot %s: %s would still use the old name; change its definition too",
					rename.Subject(), rename, object.ID()))
			}
		}
	}
	return err
}

// isRenamedUnder reports whether a text index reads the table or the column that is renamed.
func isRenamedUnder(index syntax.VirtualTable, rename schema.Change) bool {
	switch c := rename.(type) {
	case schema.RenameTable:
		return syntax.SameName(c.From.Name, index.Options["content"])
	case schema.RenameColumn:
		read := append(slices.Clip(index.Columns), index.Options["content_rowid"])
		return syntax.SameName(c.Table.Name, index.Options["content"]) &&
			slices.ContainsFunc(read, func(name string) bool { return syntax.SameName(name, c.From) })
	default:
		return false
	}
}
