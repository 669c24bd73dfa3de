package script

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// What only a superuser may create is taken from the file's own text.

// reach is what a publication covers beyond the tables that it lists.
type reach struct {
	allTables bool
	// schemas holds the statements that add whole schemas.
	schemas []string
}

func (r *scriptRun) eventTrigger(p piece, name string) error {
	at := slices.IndexFunc(r.eventTriggers, func(o schema.Object) bool { return o.Name == name })
	switch {
	case p.starts("CREATE"):
		r.eventTriggers = append(r.eventTriggers, schema.Object{Kind: schema.EventTrigger, Name: name, Definition: p.sql})
	case p.starts("DROP"):
		r.eventTriggers = slices.DeleteFunc(r.eventTriggers, func(o schema.Object) bool { return lexicon.Mentions(p.sql, o.Name) })
	case at < 0:
		return fmt.Errorf("event trigger %s does not exist", name)
	case p.starts("COMMENT"):
		if comment := p.tokens[len(p.tokens)-1]; comment.Kind == sqltext.String {
			r.eventTriggers[at].Comment = comment.Value()
		}
	default:
		trigger := &r.eventTriggers[at]
		trigger.Definition = lexicon.Statements(trigger.Definition)[0] + spell.When(!p.tokens[len(p.tokens)-1].Is("ENABLE"), ";\n"+p.sql)
	}
	return nil
}

func (r *scriptRun) publication(ctx context.Context, p piece, name string) error {
	if r.reaches == nil {
		r.reaches = map[string]reach{}
	}
	switch whole := r.reaches[name]; {
	case p.starts("CREATE") && lexicon.Has(p.sql, "FOR ALL TABLES"):
		r.reaches[name] = reach{allTables: true}
		return r.exec(ctx, lexicon.Without(p.sql, "FOR ALL TABLES"))
	case p.starts("CREATE"):
		delete(r.reaches, name)
	case p.starts("ALTER") && lexicon.Has(p.sql, "ADD TABLES IN SCHEMA") && !lexicon.Has(p.sql, ","):
		whole.schemas = append(whole.schemas, p.sql)
		r.reaches[name] = whole
		return nil
	}
	return r.exec(ctx, p.sql)
}

// complete adds to the schema of the throwaway what could not be made there.
func (r *scriptRun) complete(stated *schema.Schema) {
	for i := range stated.Objects {
		switch object := &stated.Objects[i]; object.Kind {
		case schema.Publication:
			whole := r.reaches[object.Name]
			statements := lexicon.Statements(object.Definition)
			if whole.allTables {
				statements[0] = strings.Replace(statements[0], " WITH (publish = ", " FOR ALL TABLES WITH (publish = ", 1)
			}
			object.Definition = strings.Join(append(statements, whole.schemas...), ";\n")
		case schema.MaterializedView:
			// A dump computes its views last, in statements that are not run.
			object.Definition = strings.Replace(object.Definition, " "+syntax.WithNoData, "", 1)
		}
	}
	stated.Objects = slices.Concat(stated.Objects, r.extensions, r.eventTriggers)
	stated.Unmanaged = append(stated.Unmanaged, r.unmanaged...)
}

// shareExtensions lets the role use what the extensions have made, such as PostGIS's table of coordinate systems.
const shareExtensions = `DECLARE target text; BEGIN FOR target IN
SELECT CASE classid WHEN 'pg_namespace'::regclass THEN 'SCHEMA ' || objid::regnamespace ELSE objid::regclass::text END
FROM pg_catalog.pg_depend WHERE deptype = 'e' AND (classid = 'pg_namespace'::regclass OR classid = 'pg_class'::regclass
  AND objid IN (SELECT unnest(extconfig) FROM pg_catalog.pg_extension))
LOOP EXECUTE 'GRANT ALL ON ' || target || ' TO %s'; END LOOP; END`

// asAdministrator runs a statement about an extension, on a private server. The role keeps its own rights.
func (r *scriptRun) asAdministrator(ctx context.Context, p piece) error {
	if err := r.try(ctx, p.sql); conn.CodeOf(err) != conn.InsufficientPrivilege {
		return err
	}
	path, err := r.link.Records(ctx, "SHOW search_path")
	if err != nil {
		return err
	}
	// The administrator's session must see what the file has made so far.
	if r.link.Conn.TxStatus() == 'T' {
		if _, err := r.link.Exec(ctx, "COMMIT AND CHAIN"); err != nil {
			return err
		}
	}
	config := r.script.admin.Copy()
	config.Database = r.script.name
	config.RuntimeParams["search_path"] = path[0][0]
	session, err := conn.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Disconnect(session)
	share := syntax.Block(fmt.Sprintf(shareExtensions, r.script.name))
	return conn.Link{Conn: session}.Run(ctx, []string{p.sql, "SET search_path = pg_catalog", share})
}
