package postgres

import "context"

// Identity implements [dialect.Identifier]. Where the server's own identifier may
// not be read, its address stands in.
func (t *tx) Identity(ctx context.Context) ([]string, error) {
	answers, err := t.ask(ctx, []string{
		"SELECT oid FROM pg_database WHERE datname = current_database()",
		"SELECT system_identifier FROM pg_control_system()",
	})
	if err != nil || len(answers[0].rows) == 0 {
		return nil, err
	}
	server := t.conn.Conn().RemoteAddr().String()
	if rows := answers[1].rows; len(rows) > 0 {
		server = rows[0][0]
	}
	return []string{"postgres:" + server + "/" + answers[0].rows[0][0]}, nil
}
