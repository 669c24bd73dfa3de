package mysql_test

import (
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// The table is too large for one INSERT, and no row has the id that 0 would be given.
func TestLargeCopyKeepsAnIDOfZero(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, `SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
CREATE TABLE files (id int PRIMARY KEY AUTO_INCREMENT, content mediumblob);
INSERT INTO files VALUES (0, repeat('a', 200000)), (10, repeat('b', 200000)), (20, repeat('c', 200000));`)
		target := create(t, server, "")
		_, err := schemasync.Load(t.Context(), source.DB, target.DB, schemasync.Options{})
		must(t, err)
		target.expect("SELECT id, right(content, 1) FROM files ORDER BY id", "0,a; 10,b; 20,c")
	})
}
