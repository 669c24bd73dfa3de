package conn

import (
	"database/sql/driver"
	"errors"
	"io"
	"reflect"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	engine "modernc.org/sqlite/lib"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
)

// native works a statement of the driver through the engine's own interface. The
// driver boxes every value and allocates every text twice, which costs as much
// as inserting it does.
type native struct {
	owner  driver.Stmt
	handle uintptr
	tls    *libc.TLS
	// texts is the engine's memory for the text and bytes of one execution.
	texts uintptr
	room  int
}

// nativeOf returns nil for a statement of any other driver, or of a version of
// this one that keeps its handle elsewhere.
func nativeOf(statement driver.Stmt) *native {
	value := reflect.Indirect(reflect.ValueOf(statement))
	if value.Kind() != reflect.Struct || value.Type().PkgPath() != "modernc.org/sqlite" {
		return nil
	}
	handle := value.FieldByName("pstmt")
	if handle.Kind() != reflect.Uintptr || handle.IsZero() {
		return nil
	}
	return &native{owner: statement, handle: uintptr(handle.Uint()), tls: libc.NewTLS()}
}

func (n *native) Close() error {
	if n.handle == 0 {
		return nil
	}
	engine.Xsqlite3_reset(n.tls, n.handle)
	err := n.owner.Close()
	libc.Xfree(n.tls, n.texts)
	n.tls.Close()
	n.handle = 0
	return err
}

func (n *native) failure(code int32) error {
	return reword(int(code), libc.GoString(engine.Xsqlite3_errmsg(n.tls, engine.Xsqlite3_db_handle(n.tls, n.handle))), nil)
}

// longestMoment bounds the text of a date and time.
const longestMoment = 40

// Insert binds each value as [toDriver] gives it, and runs the statement.
func (n *native) Insert(values []row.Value) (int64, error) {
	if err := n.bind(values); err != nil {
		return 0, err
	}
	defer engine.Xsqlite3_reset(n.tls, n.handle)
	if code := engine.Xsqlite3_step(n.tls, n.handle); code != engine.SQLITE_DONE {
		return 0, n.failure(code)
	}
	return engine.Xsqlite3_changes64(n.tls, engine.Xsqlite3_db_handle(n.tls, n.handle)), nil
}

func (n *native) bind(values []row.Value) error {
	needed := 0
	for i := range values {
		needed += max(len(values[i].Text()), longestMoment)
	}
	if needed > n.room {
		libc.Xfree(n.tls, n.texts)
		n.texts = libc.Xmalloc(n.tls, types.Size_t(needed))
		n.room = needed
		if n.texts == 0 {
			n.room = 0
			return errors.New("out of memory")
		}
	}
	texts := libc.GoBytes(n.texts, n.room)[:0]
	for i, v := range values {
		position := int32(i + 1)
		start := len(texts)
		var code int32
		switch v.Kind() {
		case row.Null:
			code = engine.Xsqlite3_bind_null(n.tls, n.handle, position)
		case row.Bool, row.Int:
			code = engine.Xsqlite3_bind_int64(n.tls, n.handle, position, v.Int())
		case row.Float:
			code = engine.Xsqlite3_bind_double(n.tls, n.handle, position, v.Float())
		case row.Decimal:
			if whole, ok := syntax.WholeDecimal(v); ok {
				code = engine.Xsqlite3_bind_int64(n.tls, n.handle, position, whole)
			} else {
				code = engine.Xsqlite3_bind_double(n.tls, n.handle, position, v.Float())
			}
		case row.Bytes:
			texts = append(texts, v.Text()...)
			code = engine.Xsqlite3_bind_blob64(n.tls, n.handle, position,
				n.texts+uintptr(start), uint64(len(texts)-start), engine.SQLITE_STATIC)
		default:
			texts = v.Append(texts)
			code = engine.Xsqlite3_bind_text64(n.tls, n.handle, position,
				n.texts+uintptr(start), uint64(len(texts)-start), engine.SQLITE_STATIC, engine.SQLITE_UTF8)
		}
		if code != engine.SQLITE_OK {
			return n.failure(code)
		}
	}
	return nil
}

// Next reads a row as it is stored.
func (n *native) Next(values []row.Value) error {
	if code := engine.Xsqlite3_step(n.tls, n.handle); code == engine.SQLITE_DONE {
		return io.EOF
	} else if code != engine.SQLITE_ROW {
		return n.failure(code)
	}
	for i := range values {
		switch cell := engine.Xsqlite3_column_value(n.tls, n.handle, int32(i)); engine.Xsqlite3_value_type(n.tls, cell) {
		case engine.SQLITE_INTEGER:
			values[i] = row.NewInt(engine.Xsqlite3_value_int64(n.tls, cell))
		case engine.SQLITE_FLOAT:
			values[i] = row.NewFloat(engine.Xsqlite3_value_double(n.tls, cell))
		case engine.SQLITE_TEXT:
			values[i] = row.NewText(string(n.bytes(engine.Xsqlite3_value_text(n.tls, cell), cell)))
		case engine.SQLITE_BLOB:
			values[i] = row.NewBytes(n.bytes(engine.Xsqlite3_value_blob(n.tls, cell), cell))
		default:
			values[i] = row.Value{}
		}
	}
	return nil
}

// DeclaredTypes gives the type of each selected column, or "" for an expression.
func (n *native) DeclaredTypes() []string {
	declared := make([]string, engine.Xsqlite3_column_count(n.tls, n.handle))
	for i := range declared {
		declared[i] = libc.GoString(engine.Xsqlite3_column_decltype(n.tls, n.handle, int32(i)))
	}
	return declared
}

func (n *native) bytes(start, cell uintptr) []byte {
	return libc.GoBytes(start, int(engine.Xsqlite3_value_bytes(n.tls, cell)))
}
