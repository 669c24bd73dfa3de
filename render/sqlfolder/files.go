package sqlfolder

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Filer is a planner whose statements need more in a file than a semicolon after each.
type Filer interface {
	// File returns the statements as a person would keep them, with no transaction and no settings but their own.
	File(statements []dialect.Statement) string
}

// owner is the table or object that a file is for. Routines that share a name share a file.
type owner struct {
	kind string
	name schema.Name
}

const tableKind = "table"

// ownerOf puts what belongs to a table or a view, such as its triggers, in that one's file, so that they keep their order.
func ownerOf(object *schema.Object, kinds map[schema.Name]string) owner {
	if object.IsPrivilege() { // they come last, when all that they are on exists
		return owner{string(schema.Grant), schema.Name{Name: object.Name}}
	}
	if object.Table == "" || object.Kind == schema.Partition {
		return owner{string(object.Kind), object.ID().Name}
	}
	table := schema.Name{Namespace: object.Namespace, Name: object.Table}
	return owner{cmp.Or(kinds[table], tableKind), table}
}

// filesOf returns the text of each file by its path.
func filesOf(plan *schemasync.Plan, planner dialect.Planner) map[string]string {
	kinds := map[schema.Name]string{}
	for _, object := range plan.To.Objects {
		if object.Table == "" && !object.IsPrivilege() || object.Kind == schema.Partition {
			isView := object.Kind == schema.View || object.Kind == schema.MaterializedView
			if kinds[object.ID().Name] == "" || isView {
				kinds[object.ID().Name] = string(object.Kind)
			}
		}
	}
	for i := range plan.To.Tables {
		kinds[plan.To.Tables[i].ID()] = tableKind
	}
	grouped := map[owner][]dialect.Statement{}
	var last owner
	var lastSubject schema.Name
	for _, statement := range plan.Statements {
		if statement.Refusal() != "" {
			continue
		}
		switch object := createdBy(statement); {
		case object != nil:
			last = ownerOf(object, kinds)
		case statement.Table != lastSubject || last.kind == "" || len(statement.Changes) > 0:
			last = owner{cmp.Or(kinds[statement.Table], kindCreatedBy(statement.SQL)), statement.Table}
		}
		lastSubject = statement.Table
		grouped[last] = append(grouped[last], statement)
	}
	files := map[string]string{}
	for o, path := range pathsOf(slices.Collect(maps.Keys(grouped))) {
		files[path] = mark + textOf(grouped[o], planner)
	}
	return files
}

func createdBy(statement dialect.Statement) *schema.Object {
	for _, change := range statement.Changes {
		if c, ok := change.(schema.AddObject); ok {
			return c.Object
		}
	}
	return nil
}

// kindCreatedBy is for what a schema only implies, such as the type of an enum column.
func kindCreatedBy(sql string) string {
	for _, kind := range []schema.ObjectKind{schema.CompositeType, schema.Namespace, schema.Extension, schema.Sequence} {
		if strings.HasPrefix(sql, "CREATE "+strings.ToUpper(string(kind))+" ") {
			return string(kind)
		}
	}
	return "other"
}

func textOf(statements []dialect.Statement, planner dialect.Planner) string {
	if filer, ok := planner.(Filer); ok {
		return "\n" + filer.File(statements)
	}
	var text strings.Builder
	for _, statement := range statements {
		text.WriteString("\n" + statement.SQL + ";\n")
	}
	return text.String()
}

// pathsOf gives a file its plain name, unless a file system that ignores case would take it for another.
func pathsOf(owners []owner) map[owner]string {
	const longest = 200
	paths := map[owner]string{}
	uses := map[string]int{}
	for _, o := range owners {
		name := escape(o.name.Name)
		if o.name.Namespace != "" {
			name = strings.TrimSuffix(escape(o.name.Namespace)+"."+name, ".")
		}
		paths[o] = plural(o.kind) + "/" + names.Fit(cmp.Or(name, "database"), longest)
		uses[names.Fold(paths[o])]++
	}
	for o, path := range paths {
		if uses[names.Fold(path)] > 1 {
			path += fmt.Sprintf("~%08x", crc32.ChecksumIEEE([]byte(o.name.String())))
		}
		paths[o] = path + ".sql"
	}
	return paths
}

func plural(kind string) string {
	kind = strings.ReplaceAll(kind, " ", "_")
	switch {
	case kind == "other":
		return kind
	case strings.HasSuffix(kind, "s"):
		return kind
	case strings.HasSuffix(kind, "y"):
		return strings.TrimSuffix(kind, "y") + "ies"
	default:
		return kind + "s"
	}
}

// escape keeps a name to one harmless part of a path. The first letter of one that Windows keeps for a device, or that a folder of
// migrations would give a meaning, is escaped too.
func escape(name string) string {
	lower := strings.ToLower(name)
	isSpecial := slices.Contains([]string{"con", "prn", "aux", "nul", "up", "down"}, lower) ||
		len(name) == 4 && (lower[:3] == "com" || lower[:3] == "lpt") && unicode.IsDigit(rune(name[3])) ||
		len(name) > 1 && name[0] == 'V' && unicode.IsDigit(rune(name[1]))
	var escaped strings.Builder
	for at, r := range name {
		if (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-') && (at > 0 || !isSpecial) {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
