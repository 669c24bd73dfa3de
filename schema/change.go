package schema

import (
	"cmp"
	"fmt"
	"strings"
)

// Change is one typed difference between two schemas. Its pointers are into
// the schemas that were compared: do not modify what they point to.
type Change interface {
	// Subject is the table or object that changes, by its new name. For a
	// trigger or a policy it is the table.
	Subject() Name
	// String says what the change does, for people.
	String() string
}

// InTable is the part common to changes within a table that both schemas have.
type InTable struct {
	// Old and New are the whole table before and after. Old has its renames
	// applied, so the two use the same names.
	Old, New *Table
}

// Subject implements [Change].
func (c InTable) Subject() Name { return c.New.ID() }

// Tables returns the table before and after.
func (c InTable) Tables() InTable { return c }

// TableChange is any change that embeds [InTable].
type TableChange interface {
	Change
	Tables() InTable
}

// The changes. An index, foreign key or check that differs is dropped and added.
type (
	// AddTable creates a table with its indexes and constraints.
	AddTable struct{ Table *Table }
	// DropTable drops a table and its rows.
	DropTable struct{ Table *Table }
	// RenameTable renames a table within its namespace.
	RenameTable struct{ From, To Name }
	// RenameColumn renames a column of Table, which is given by its new name.
	RenameColumn struct {
		Table    Name
		From, To string
	}
	// ModifyTable changes a table's [Comment] or [EngineOptions].
	ModifyTable struct {
		InTable
		Changed Aspect
	}
	// ModifyPrimaryKey adds, drops or replaces the primary key.
	ModifyPrimaryKey struct{ InTable }
	// AddColumn adds a column.
	AddColumn struct {
		InTable
		Column *Column
	}
	// DropColumn drops a column and its values.
	DropColumn struct {
		InTable
		Column *Column
	}
	// ModifyColumn changes some aspects of a column.
	ModifyColumn struct {
		InTable
		From, To *Column
		Changed  Aspect
	}
	// ReorderColumns puts the columns that both tables have in the new one's order.
	ReorderColumns struct{ InTable }
	// AddIndex adds an index.
	AddIndex struct {
		InTable
		Index *Index
	}
	// DropIndex drops an index.
	DropIndex struct {
		InTable
		Index *Index
	}
	// AddForeignKey adds a foreign key.
	AddForeignKey struct {
		InTable
		ForeignKey *ForeignKey
	}
	// DropForeignKey drops a foreign key.
	DropForeignKey struct {
		InTable
		ForeignKey *ForeignKey
	}
	// AddCheck adds a check.
	AddCheck struct {
		InTable
		Check *Check
	}
	// DropCheck drops a check.
	DropCheck struct {
		InTable
		Check *Check
	}
	// AddObject creates a view, trigger or other object.
	AddObject struct{ Object *Object }
	// DropObject drops a view, trigger or other object.
	DropObject struct{ Object *Object }
	// ModifyObject gives an object another definition or comment.
	ModifyObject struct{ From, To *Object }
)

func (c AddTable) Subject() Name     { return c.Table.ID() }
func (c DropTable) Subject() Name    { return c.Table.ID() }
func (c RenameTable) Subject() Name  { return c.To }
func (c RenameColumn) Subject() Name { return c.Table }
func (c AddObject) Subject() Name    { return c.Object.subject() }
func (c DropObject) Subject() Name   { return c.Object.subject() }
func (c ModifyObject) Subject() Name { return c.To.subject() }

func (o *Object) subject() Name {
	if on := o.GrantedOn(); o.IsPrivilege() && on.Name != "" {
		return on
	}
	return Name{Namespace: o.Namespace, Name: cmp.Or(o.Table, o.Name)}
}

func (c AddTable) String() string     { return "create table " + c.Table.ID().String() }
func (c DropTable) String() string    { return "drop table " + c.Table.ID().String() }
func (c RenameTable) String() string  { return fmt.Sprintf("rename table %s to %s", c.From, c.To) }
func (c RenameColumn) String() string { return fmt.Sprintf("rename column %s to %s", c.From, c.To) }
func (c ModifyTable) String() string {
	text := "change table " + strings.ReplaceAll(c.Changed.String(), ",", " and ")
	if c.Changed.Has(EngineOptions) {
		text += fmt.Sprintf(": %s -> %s", cmp.Or(c.Old.Options.String(), "none"), cmp.Or(c.New.Options.String(), "none"))
	}
	return text
}
func (c AddColumn) String() string {
	return fmt.Sprintf("add column %s %s", c.Column.Name, c.Column.Type)
}
func (c DropColumn) String() string     { return "drop column " + c.Column.Name }
func (c AddIndex) String() string       { return "add " + c.Index.describe() }
func (c DropIndex) String() string      { return "drop " + c.Index.describe() }
func (c AddForeignKey) String() string  { return "add foreign key " + c.ForeignKey.Label() }
func (c DropForeignKey) String() string { return "drop foreign key " + c.ForeignKey.Label() }
func (c AddCheck) String() string       { return "add check " + c.Check.Label() }
func (c DropCheck) String() string      { return "drop check " + c.Check.Label() }

func (c AddObject) String() string {
	if c.Object.IsPrivilege() {
		return c.Object.ID().String()
	}
	return "create " + c.Object.ID().String()
}

func (c DropObject) String() string   { return "drop " + c.Object.ID().String() }
func (c ModifyObject) String() string { return "replace " + c.To.ID().String() }

func (c ReorderColumns) String() string {
	return "order the columns as (" + strings.Join(c.New.ColumnNames(), ", ") + ")"
}

func (x *Index) describe() string {
	if x.Type == Regular {
		return "index " + x.Label()
	}
	return x.Type.String() + " index " + x.Label()
}

func (c ModifyPrimaryKey) String() string {
	if len(c.New.PrimaryKey) == 0 {
		return "drop primary key"
	}
	return "set primary key (" + strings.Join(c.New.PrimaryKey, ", ") + ")"
}

func (c ModifyColumn) String() string {
	var details []string
	for aspect := DataType; aspect <= EngineOptions; aspect <<= 1 {
		if c.Changed.Has(aspect) {
			from, to := cmp.Or(c.From.describe(aspect), "none"), cmp.Or(c.To.describe(aspect), "none")
			if from == to && aspect == DataType {
				from, to = cmp.Or(c.From.Type.Native, from), cmp.Or(c.To.Type.Native, to)
			}
			details = append(details, fmt.Sprintf("%s %s -> %s", aspect, from, to))
		}
	}
	return "change column " + c.To.Name + ": " + strings.Join(details, ", ")
}

func (c *Column) describe(aspect Aspect) string {
	yesNo := map[bool]string{true: "yes", false: "no"}
	switch aspect {
	case DataType:
		return c.Type.String()
	case Nullability:
		return yesNo[c.Nullable]
	case DefaultValue:
		return c.Default.String()
	case AutoIncrement:
		return cmp.Or(c.Numbering, yesNo[c.AutoIncrement])
	case Generation:
		if c.Stored {
			return c.Generated + " stored"
		}
		return c.Generated
	case Collation:
		return cmp.Or(c.Collation, c.Charset)
	case Comment:
		return c.Comment
	default:
		return c.Options.String()
	}
}
