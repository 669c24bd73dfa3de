package rows

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// infile is rows as LOAD DATA reads them. The driver gives the server no file, only a reader that is registered by name.
type infile struct {
	columns      []*schema.Column
	text         []byte
	rows, blanks int
}

// mayUseInfile reports whether LOAD DATA LOCAL stores the same as INSERT. It would take the text of some types for
// something else, and it keeps others from a table's counter and skips ids.
func (s *Session) mayUseInfile(into relational.Destination) bool {
	isOdd := func(c *schema.Column) bool {
		base := syntax.BaseOf(c.Type)
		return base == "bit" || base == "year" || c.Type.Kind == schema.Other
	}
	ownCounter := into.Table == nil || into.Fresh || !syntax.HasCounter(into.Table)
	return s.TakesInfile && !s.IsNested() && len(into.Columns) > 0 && ownCounter &&
		statesIDs(into) && !slices.ContainsFunc(into.Columns, isOdd)
}

func (f *infile) add(values []row.Value) bool {
	if len(f.text) >= chunkBytes {
		return false
	}
	f.rows++
	f.blanks += blanksIn(f.columns, values)
	for c, value := range values {
		switch kind := value.Kind(); {
		case kind == row.Null:
			f.text = append(f.text, `\N`...)
		case f.columns[c].Type.Kind.IsBytes():
			f.text = hex.AppendEncode(f.text, []byte(value.Text()))
		case kind == row.Bool || kind == row.Int:
			f.text = strconv.AppendInt(f.text, value.Int(), 10)
		case kind == row.Float:
			f.text = strconv.AppendFloat(f.text, value.Float(), 'g', -1, 64)
		case kind == row.Text || kind == row.Bytes:
			f.text = appendEscaped(f.text, value.Text())
		default:
			f.text = syntax.Zoneless(value).Append(f.text)
		}
		f.text = append(f.text, '\t')
	}
	f.text[len(f.text)-1] = '\n'
	return true
}

func (*infile) isOneStatement() bool { return true }

func appendEscaped(to []byte, text string) []byte {
	for {
		at := strings.IndexAny(text, "\\\t\n")
		if at < 0 {
			return append(to, text...)
		}
		to = append(append(to, text[:at]...), '\\', text[at])
		text = text[at+1:]
	}
}

// send checks the warnings, since LOAD DATA LOCAL makes a warning of every error in a row.
func (f *infile) send(ctx context.Context, to *inserter) (int64, error) {
	defer func() { *f = infile{columns: f.columns, text: f.text[:0]} }()
	if f.rows == 0 {
		return 0, nil
	}
	name := "schemactl-" + rand.Text()
	mysqldriver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(f.text) })
	defer mysqldriver.DeregisterReaderHandler(name)
	hasBytes := slices.ContainsFunc(f.columns, func(c *schema.Column) bool { return c.Type.Kind.IsBytes() })
	var fields, decoded []string
	for c, column := range f.columns {
		field, variable := syntax.Quote(column.Name), fmt.Sprint("@schemactl_", c)
		switch {
		case column.Type.Kind.IsBytes():
			decoded = append(decoded, field+" = UNHEX("+variable+")")
			field = variable
		case column.AutoIncrement && hasBytes: // MariaDB gives a new id for a 0 that a SET clause does not assign
			decoded = append(decoded, field+" = "+variable)
			field = variable
		}
		fields = append(fields, field)
	}
	written, err := to.conn.Exec(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 (%s)%s",
		name, to.into.SQL, spell.List(fields), spell.Around(" SET ", spell.List(decoded), "")))
	if err != nil {
		return 0, err
	}
	return written, to.checkWarnings(ctx, f.blanks)
}
