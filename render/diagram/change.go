package diagram

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

const mostDetailedContext = 30

// OfChanges gives the diagram of the tables that the changes touch, in full,
// and of their neighbours. What the changes add, change and remove is marked.
// Of the options, the detail, focus and implied relations do not apply.
func OfChanges(from, to *schema.Schema, changes []schema.Change, options Options) (*Diagram, error) {
	options.Detail = Full
	options.Implied = Never
	both := overlay(from, to, changes)
	g, err := NewGraph(both, options)
	if err != nil {
		return nil, err
	}
	tables := both.TablesByName()
	isTouched := map[*schema.Table]bool{}
	for _, change := range changes {
		isTouched[tableOf(change, tables)] = true
	}
	touched := slices.DeleteFunc(slices.Clone(g.tables), func(t *schema.Table) bool { return !isTouched[t] })
	context := g.around(touched, 1)
	for _, change := range changes {
		if object, _ := objectOf(change); object != nil {
			for _, used := range object.DependsOn {
				if t := tables[used]; t != nil && !isTouched[t] && !slices.Contains(context, t) {
					context = append(context, t)
				}
			}
		}
	}
	relations := slices.DeleteFunc(g.within(g.tables), func(r *Relation) bool { return !isTouched[r.Child] && !isTouched[r.Parent] })
	m := marker{g.newBuilder(relations), tables}
	for _, t := range touched {
		m.table(t, Full).Mark = Changed
	}
	m.context(context, mostDetailedContext)
	m.finish()
	for _, change := range changes {
		m.mark(change)
	}
	m.spellOut()
	return m.Diagram, nil
}

// overlay is the new schema with what the changes remove put back.
func overlay(from, to *schema.Schema, changes []schema.Change) *schema.Schema {
	old, both := from.Clone(), to.Clone()
	for _, change := range changes {
		switch change.(type) {
		case schema.RenameTable, schema.RenameColumn:
			old.Apply(change, nil)
		}
	}
	kept := both.TablesByName()
	for i := range old.Tables {
		if kept[old.Tables[i].ID()] == nil {
			both.Tables = append(both.Tables, old.Tables[i])
		}
	}
	tables := both.TablesByName()
	for _, change := range changes {
		t := tables[change.Subject()]
		if t == nil {
			continue
		}
		switch c := change.(type) {
		case schema.DropColumn:
			at := slices.Index(c.Old.ColumnNames(), c.Column.Name)
			t.Columns = slices.Insert(t.Columns, min(max(at, 0), len(t.Columns)), *c.Column)
		case schema.DropForeignKey:
			if likeKey(t, c.ForeignKey) == nil {
				t.ForeignKeys = append(t.ForeignKeys, *c.ForeignKey)
			}
		}
	}
	return both
}

func likeKey(t *schema.Table, key *schema.ForeignKey) *schema.ForeignKey {
	for i := range t.ForeignKeys {
		if t.ForeignKeys[i].Like(key) {
			return &t.ForeignKeys[i]
		}
	}
	return nil
}

func objectOf(change schema.Change) (*schema.Object, Mark) {
	switch c := change.(type) {
	case schema.AddObject:
		return c.Object, Added
	case schema.DropObject:
		return c.Object, Removed
	case schema.ModifyObject:
		return c.To, Changed
	default:
		return nil, ""
	}
}

// tableOf returns the table that a change is to. For a view or a routine it is nil, even if a table has that name.
func tableOf(change schema.Change, tables map[schema.Name]*schema.Table) *schema.Table {
	if object, _ := objectOf(change); object != nil && object.Table == "" {
		return nil
	}
	return tables[change.Subject()]
}

type marker struct {
	*builder
	tables map[schema.Name]*schema.Table
}

func (m marker) mark(change schema.Change) {
	t := tableOf(change, m.tables)
	if object, mark := objectOf(change); object != nil {
		m.object(t, object, mark)
		return
	}
	if t == nil {
		return
	}
	box := &m.Boxes[m.boxes[t]]
	aside := func(mark Mark, name, text string) { m.aside(t, Row{Name: name, Type: shorten(text)}, mark) }
	switch c := change.(type) {
	case schema.AddTable:
		m.whole(t, Added)
	case schema.DropTable:
		m.whole(t, Removed)
	case schema.RenameTable:
		box.Title += " (was " + c.From.Name + ")"
	case schema.RenameColumn:
		m.row(t, c.To, Changed).Name += " (was " + c.From + ")"
	case schema.AddColumn:
		m.row(t, c.Column.Name, Added)
	case schema.DropColumn:
		m.row(t, c.Column.Name, Removed)
	case schema.ModifyColumn:
		m.row(t, c.To.Name, Changed).Type = columnChange(c)
	case schema.ModifyTable:
		aside(Changed, "table", strings.ReplaceAll(c.Changed.String(), ",", ", "))
	case schema.ModifyPrimaryKey:
		aside(Changed, "primary key", describe.List(c.Old.PrimaryKey)+" → "+describe.List(c.New.PrimaryKey))
	case schema.AddIndex:
		m.aside(t, indexRow(c.Index), Added)
	case schema.DropIndex:
		m.aside(t, indexRow(c.Index), Removed)
	case schema.AddCheck:
		aside(Added, "check", c.Check.Expression)
	case schema.DropCheck:
		aside(Removed, "check", c.Check.Expression)
	case schema.AddForeignKey:
		m.foreignKey(t, c.ForeignKey, Added)
	case schema.DropForeignKey:
		m.foreignKey(t, c.ForeignKey, Removed)
	}
}

func (m marker) whole(t *schema.Table, mark Mark) {
	m.Boxes[m.boxes[t]].Mark = mark
	for i := range t.ForeignKeys {
		if edge, drawn := m.edges[&t.ForeignKeys[i]]; drawn {
			m.Edges[edge].Mark = mark
		}
	}
}

func (m marker) row(t *schema.Table, name string, mark Mark) *Row {
	at, drawn := m.rows[column{t, name}]
	if !drawn {
		return m.aside(t, Row{Name: name}, mark)
	}
	row := &m.Boxes[m.boxes[t]].Rows[at]
	row.Mark = mark
	return row
}

// aside adds a line about the table to its box. If the box has that line, as it may for an index, it is marked instead.
func (m marker) aside(t *schema.Table, row Row, mark Mark) *Row {
	box := &m.Boxes[m.boxes[t]]
	at := slices.IndexFunc(box.Rows, func(r Row) bool { return r.Aside && r.Name == row.Name && r.Type == row.Type })
	if at < 0 {
		at = len(box.Rows)
		box.Rows = append(box.Rows, row)
	}
	box.Rows[at].Aside = true
	box.Rows[at].Mark = box.Rows[at].Mark.then(mark)
	return &box.Rows[at]
}

// then combines two marks of one part. A part that is dropped and added again is marked as changed.
func (m Mark) then(next Mark) Mark {
	if m != "" && m != next {
		return Changed
	}
	return next
}

func (m marker) foreignKey(t *schema.Table, key *schema.ForeignKey, mark Mark) {
	current := likeKey(t, key)
	at, drawn := m.edges[current]
	if !drawn {
		m.aside(t, Row{Name: "foreign key", Type: shorten(key.Link())}, mark)
		return
	}
	edge := &m.Edges[at]
	edge.Mark = edge.Mark.then(mark)
	if current.OnDelete != key.OnDelete {
		edge.Label = append(edge.Label, "was "+onDelete(key))
	}
}

func (m marker) object(t *schema.Table, object *schema.Object, mark Mark) {
	if t != nil {
		m.aside(t, Row{Name: string(object.Kind), Type: object.Name}, mark)
		return
	}
	from := End{Box: len(m.Boxes), Row: WholeBox}
	m.Boxes = append(m.Boxes, Box{Title: object.ID().String(), Mark: mark})
	for _, used := range object.DependsOn {
		if box, drawn := m.boxes[m.tables[used]]; drawn {
			m.Edges = append(m.Edges, Edge{From: from, To: End{Box: box, Row: WholeBox}, Label: []string{"uses"}})
		}
	}
}

func columnChange(c schema.ModifyColumn) string {
	text := typeOf(c.To)
	if before := typeOf(c.From); before != text {
		text = before + " → " + text + describe.When(c.From.Nullable && !c.To.Nullable, " not null")
		c.Changed &^= schema.DataType | schema.Nullability
	}
	if c.Changed.Has(schema.DefaultValue) {
		text += ", default " + shorten(cmp.Or(describe.Default(c.From), "none")+" → "+cmp.Or(describe.Default(c.To), "none"))
		c.Changed &^= schema.DefaultValue
	}
	return text + describe.When(c.Changed != 0, ", new "+strings.ReplaceAll(c.Changed.String(), ",", " and "))
}

// spellOut puts each mark into the text, for readers who cannot tell the colours.
func (m marker) spellOut() {
	signs := map[Mark]string{Added: "+ ", Changed: "~ ", Removed: "− "}
	for i := range m.Boxes {
		box := &m.Boxes[i]
		box.Title = signs[box.Mark] + box.Title
		for r := range box.Rows {
			box.Rows[r].Name = signs[box.Rows[r].Mark] + box.Rows[r].Name
		}
	}
	for i := range m.Edges {
		if edge := &m.Edges[i]; edge.Mark != "" {
			edge.Label = slices.Insert(edge.Label, 0, signs[edge.Mark]+string(edge.Mark))
		}
	}
	m.Caption = "+ added     ~ changed     − removed"
	if len(m.Boxes) == 0 {
		m.Caption = "No changes"
	}
}
