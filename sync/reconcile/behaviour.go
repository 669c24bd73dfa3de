package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// behaviour is what a column does on the source's engine, in the source's names.
type behaviour struct {
	dialect.Behaviour
	// lost is the note for a target that cannot do the same.
	lost schema.Note
}

// behavioursOf lists what the columns of a schema do that another engine must be made to.
func behavioursOf(s *schema.Schema, engine string) (found []behaviour) {
	for i := range s.Tables {
		table := &s.Tables[i]
		inKeys := slices.Concat(table.UniqueKeys()...)
		for _, key := range table.ForeignKeys {
			inKeys = append(inKeys, key.Columns...)
		}
		for n := range table.Columns {
			column := &table.Columns[n]
			add := func(kind dialect.BehaviourKind, lost schema.Note) {
				found = append(found, behaviour{dialect.Behaviour{Kind: kind, Table: table.ID(), Column: column.Name}, lost})
			}
			if renewal := column.Options.MySQL.Get().OnUpdate; renewal != "" {
				add(dialect.RenewsOnUpdate,
					schema.NotCarried.OnColumn(table.ID(), column.Name, "ON UPDATE %s is not carried to %s", renewal, engine))
			}
			collation := cmp.Or(column.Collation, table.Options.Collation)
			if column.Type.Kind.IsText() && slices.Contains(inKeys, column.Name) && ignoresCase(collation) {
				add(dialect.IgnoresCase, collationNote(table.ID(), column.Name, collation, engine))
			}
		}
	}
	return found
}

func ignoresCase(collation string) bool {
	collation = strings.ToLower(collation)
	return collation == "nocase" || strings.HasSuffix(collation, "_ci")
}

func collationNote(table schema.Name, column, collation, engine string) schema.Note {
	return schema.NotCarried.OnColumn(table, column, "collation %s is not carried to %s, where keys and checks compare text exactly",
		collation, engine)
}

// emulate has the engine give the behaviours, and returns a note on each that it cannot.
func emulate(to, from *schema.Schema, behaviours []behaviour, spellings Spellings, planner dialect.Planner) (notes schema.Notes) {
	wanted := make([]dialect.Behaviour, len(behaviours))
	lost := map[dialect.Behaviour]schema.Note{}
	for i, b := range behaviours {
		table := spellings.Table(b.Table)
		wanted[i] = dialect.Behaviour{Kind: b.Kind, Table: table, Column: spellings.Column(table, b.Column)}
		lost[wanted[i]] = b.lost
	}
	unmet := wanted
	if emulator, ok := planner.(dialect.Emulator); ok && len(wanted) > 0 {
		unmet = emulator.Emulate(to, from, wanted)
	}
	for _, b := range unmet {
		notes = append(notes, lost[b])
	}
	return notes
}

// markNewKeysNotValid is for an engine that records whether a key holds for the old rows. It returns the keys
// that it marked.
func markNewKeysNotValid(to, from *schema.Schema) map[schema.Name][]schema.ForeignKey {
	marked := map[schema.Name][]schema.ForeignKey{}
	stored := from.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			if key.Options.Postgres.NotValid {
				continue
			}
			if before := stored[table.ID()]; before == nil ||
				!slices.ContainsFunc(before.ForeignKeys, func(old schema.ForeignKey) bool { return old.Like(key) }) {
				key.Options.Postgres.NotValid = true
				marked[table.ID()] = append(marked[table.ID()], *key)
			}
		}
		table.KeepOptionsOf(to.Engine)
	}
	return marked
}

// ValidateKeys has the target validate each key that was marked for [Options.KeepOrphans] and has none, and makes To say so.
func (r *Result) ValidateKeys(ctx context.Context, target dialect.KeyValidator) error {
	for i := range r.To.Tables {
		table := &r.To.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			if !slices.ContainsFunc(r.uncheckedKeys[table.ID()], func(marked schema.ForeignKey) bool { return marked.Like(key) }) {
				continue
			}
			valid, err := target.ValidateKey(ctx, table.ID(), key.Name)
			if err != nil {
				return err
			}
			key.Options.Postgres.NotValid = !valid
		}
	}
	return nil
}
