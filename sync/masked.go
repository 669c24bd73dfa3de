package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// A database or a dump that takes masked rows gets the table [reconcile.MaskedTable], with a column for each mark of
// the database that they came from. It has no rows, so no subset, step or mask can change what it says.
const originPrefix = "origin_"

func isMaskedTable(table schema.Table) bool { return names.Fold(table.Name) == reconcile.MaskedTable }

// originsIn returns the hashes that a schema's [reconcile.MaskedTable] holds.
func originsIn(s *schema.Schema) (hashes []string) {
	if s == nil {
		return nil
	}
	for i := range s.Tables {
		if !isMaskedTable(s.Tables[i]) {
			continue
		}
		for _, name := range s.Tables[i].ColumnNames() {
			if hash, ok := strings.CutPrefix(names.Fold(name), originPrefix); ok {
				hashes = append(hashes, hash)
			}
		}
	}
	return hashes
}

// withOrigins returns a schema whose [reconcile.MaskedTable] has these origins, or which lacks it if there are none.
func withOrigins(s *schema.Schema, hashes []string) *schema.Schema {
	if len(hashes) == 0 && !slices.ContainsFunc(s.Tables, isMaskedTable) {
		return s
	}
	marked := s.Clone()
	marked.Tables = slices.DeleteFunc(marked.Tables, isMaskedTable)
	marked.Objects = slices.DeleteFunc(marked.Objects, func(o schema.Object) bool {
		return o.IsPrivilege() && o.GrantedOn().Name == reconcile.MaskedTable
	})
	if len(hashes) == 0 {
		return marked
	}
	const unstated = schema.Everything &^ (schema.PrimaryKey | schema.Spelling)
	integer := schema.Type{Kind: schema.BigInt}
	// Some servers refuse a table with no key.
	table := schema.Table{Name: reconcile.MaskedTable, PrimaryKey: []string{"id"}, Unstated: unstated}
	table.Columns = []schema.Column{{Name: "id", Type: integer, Unstated: unstated}}
	for _, hash := range slices.Compact(slices.Sorted(slices.Values(hashes))) {
		table.Columns = append(table.Columns, schema.Column{Name: originPrefix + hash, Type: integer, Nullable: true, Unstated: unstated})
	}
	marked.Tables = append(marked.Tables, table)
	return marked
}

// origins holds the hashes of the databases whose values a source hides.
type origins struct {
	// masking are masked by this run, stored by an earlier one, and exported in a file that refuses its origin by itself.
	masking, stored, exported []string
}

func (s *snapshot) origins(ctx context.Context) (found origins, err error) {
	found.stored = originsIn(s.own)
	if _, isDatabase := s.Source.(dialect.Tx); isDatabase {
		return found, nil
	}
	about, err := s.aboutRows(ctx)
	if err != nil {
		return found, err
	}
	found.masking = dialect.HashMarks(about.Masked)
	for _, export := range about.Exports {
		found.exported = append(found.exported, export.Masked...)
	}
	if s.own != nil || len(about.Exports) == 0 {
		return found, nil
	}
	own, err := compose.Declared(ctx, s.Source)
	found.stored = originsIn(own)
	return found, err
}

// marked returns a declared schema with the origins of all the masks in the source. The filter then includes their table.
func (s *snapshot) marked(ctx context.Context, declared *schema.Schema, filter *reconcile.Filter) (*schema.Schema, error) {
	found, err := s.origins(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(found.masking, found.stored, found.exported)
	if len(all) > 0 {
		filter.Include(reconcile.MaskedTable)
	}
	return withOrigins(declared, all), nil
}

// refuseMasks keeps masked rows from the database that has the real ones.
func (s *snapshot) refuseMasks(ctx context.Context, t *target, options *Options) error {
	identifier, hasIdentity := t.Backend.(dialect.Identifier)
	if !hasIdentity || len(t.stored.Tables) == 0 {
		return nil
	}
	found, err := s.origins(ctx)
	if err != nil || len(found.masking)+len(found.stored) == 0 {
		return err
	}
	identity, err := identifier.Identity(ctx)
	if err != nil {
		return err
	}
	for _, hash := range dialect.HashMarks(identity) {
		if slices.Contains(found.masking, hash) {
			return errors.New("the target is the source's own database, whose values the masks would replace; load them into another")
		}
		if slices.Contains(found.stored, hash) && !slices.Contains(options.Exclude, reconcile.MaskedTable) {
			return fmt.Errorf("the source is a masked copy of this database, and would replace the real values; load it into another, "+
				"or choose tables that have no masks with --include and pass --exclude %s", reconcile.MaskedTable)
		}
	}
	return nil
}
