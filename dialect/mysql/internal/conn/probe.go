package conn

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
)

const ProbeTable = "`schemactl_probe`"

// WithProbe runs do while probeTable is a temporary table with the definition.
func (c *Conn) WithProbe(ctx context.Context, definition string, do func() error) error {
	if err := c.Run(ctx, "CREATE TEMPORARY TABLE "+ProbeTable+" "+definition); err != nil {
		return err
	}
	err := do()
	dropErr := c.Run(context.WithoutCancel(ctx), "DROP TEMPORARY TABLE "+ProbeTable)
	if err == nil {
		err = dropErr
	}
	return err
}

// Aside lends a session that may create temporary tables.
func (t *Conn) Aside(ctx context.Context, do func(*Conn) error) error {
	if t.Access != dialect.ReadOnly || t.IsNested() {
		return do(t)
	}
	side, err := t.DB.Connect(ctx)
	if err != nil {
		return err
	}
	defer side.Release()
	return do(side)
}
