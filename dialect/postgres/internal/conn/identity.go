package conn

import (
	"context"
)

// Identity implements [dialect.Identifier]. Where the server's own identifier may
// not be read, its address stands in.
func (t *Tx) Identity(ctx context.Context) ([]string, error) {
	answers, err := t.Ask(ctx, []string{
		"SELECT oid FROM pg_database WHERE datname = current_database()",
		"SELECT system_identifier FROM pg_control_system()",
	})
	if err != nil || len(answers[0].Rows) == 0 {
		return nil, err
	}
	server := t.Conn.Conn().RemoteAddr().String()
	if rows := answers[1].Rows; len(rows) > 0 {
		server = rows[0][0]
	}
	return []string{"postgres:" + server + "/" + answers[0].Rows[0][0]}, nil
}
