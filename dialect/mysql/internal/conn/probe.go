package conn

import (
	"cmp"
	"context"

	"github.com/schemactl/schemactl/dialect"
)

// ProbeTable is the temporary table that shows what the server makes of a definition.
const ProbeTable = "`schemactl_probe`"

// WithProbe runs do in a session where [ProbeTable] has the definition. That is another
// session if this one may only read.
func (c *Conn) WithProbe(ctx context.Context, definition string, do func(*Conn) error) error {
	if c.Access == dialect.ReadOnly && !c.IsNested() {
		side, err := c.DB.Connect(ctx)
		if err != nil {
			return err
		}
		defer side.Release()
		c = side
	}
	if err := c.Run(ctx, "CREATE TEMPORARY TABLE "+ProbeTable+" "+definition); err != nil {
		return err
	}
	err := do(c)
	return cmp.Or(err, c.Run(context.WithoutCancel(ctx), "DROP TEMPORARY TABLE "+ProbeTable))
}
