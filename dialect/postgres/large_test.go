package postgres_test

import (
	"os"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
)

// edits are pairs of old and new text in the large schema. Each list builds on those before.
var edits = [][]string{
	{
		"name varchar(40) NOT NULL", "name text NOT NULL", "what varchar(20)", "what text, level smallint NOT NULL DEFAULT 0",
		"'lost', 'sent'", "'lost', 'sent', 'returned'", "fillfactor = 80", "autovacuum_enabled = false",
	},
	{
		"id integer GENERATED", "id bigint GENERATED", "customer_id integer", "customer_id bigint", "id serial", "id bigserial",
		"order_id integer", "order_id bigint", "room integer", "room bigint", "numeric(10,2) CHECK (VALUE >= 0)",
		"numeric(14,2) CHECK (VALUE > 0)",
	},
	{
		"'new', 'paid', 'lost', 'sent'", "'sent', 'new', 'paid'", "street varchar(40), town text", "street text, town text",
		"INCREMENT 10", "INCREMENT 1 MAXVALUE 99999", "(tg_table_name)", "(tg_op)", "USING (name = CURRENT_USER)",
		"USING (email = CURRENT_USER::citext)",
		"CREATE INDEX orders_open", "CREATE TABLE orders_rest PARTITION OF orders DEFAULT;\nCREATE INDEX orders_open",
	},
	{
		"RETURNS text IMMUTABLE", "RETURNS varchar IMMUTABLE", "  extra jsonb,\n", "", "SELECT name, total FROM sales",
		"SELECT total, name, status FROM sales",
		"TO ('2031-01-01')", "TO ('2032-01-01')", "DEFERRABLE INITIALLY DEFERRED", "ON DELETE RESTRICT", "'money in'", "'money received'",
		"ALTER TABLE customers ENABLE ROW LEVEL SECURITY;", "", "id bigserial PRIMARY KEY", "id bigserial UNIQUE",
	},
}

const keptRows = `SELECT id, email, handle, home, tags,
	(SELECT string_agg(concat_ws(' ', id, invoice, status, total), ',') FROM orders WHERE customer_id = c.id),
	(SELECT count(*) FROM lines), (SELECT count(*) FROM bookings), (SELECT count(*) FROM ONLY audit.events),
	(SELECT origin FROM audit.logins) FROM customers c ORDER BY id`

func TestLargeSchemaThroughEdits(t *testing.T) {
	create, err := os.ReadFile("testdata/large/schema.sql")
	must(t, err)
	rows, err := os.ReadFile("testdata/large/rows.sql")
	must(t, err)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		const grants = "GRANT SELECT ON sales, paid, best TO pg_monitor; REVOKE ALL ON PROCEDURE mark FROM PUBLIC;"
		text := string(create)
		source := newDatabase(t, server, text, string(rows))
		want := source.catalog()
		wantRows := source.query(keptRows)

		// One copy is made directly and edited by Sync, the other by way of psql.
		direct := newDatabase(t, server)
		scripted := newDatabase(t, server)
		direct.load(source, keep)
		scripted.restoreDumpOf(source)
		for _, d := range []database{direct, scripted} {
			d.wantCatalog(want)
			d.wantInSync(source, prune)
			d.want("SELECT * FROM best, nextval('invoice_no') n, nextval('customers_id_seq') i", "Shop One|12.50|1020|102")
			d.exec(grants)
		}
		for _, edit := range edits {
			for i := 0; i < len(edit); i += 2 {
				if !strings.Contains(text, edit[i]) {
					t.Fatalf("the schema has no %q", edit[i])
				}
				text = strings.Replace(text, edit[i], edit[i+1], 1)
			}
			source = newDatabase(t, server, text, grants)
			if out, err := scripted.psql(sqlOf(scripted.plan(source, prune))); err != nil {
				t.Fatal(out)
			}
			direct.sync(source, prune)
			want = source.catalog()
			for _, d := range []database{direct, scripted} {
				d.wantCatalog(want)
				d.want(keptRows, wantRows...)
			}
		}
		empty := newDatabase(t, server)
		direct.sync(empty, prune)
		direct.wantCatalog(empty.catalog())
	})
}
