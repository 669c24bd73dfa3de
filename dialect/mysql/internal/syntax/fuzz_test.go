package syntax

import (
	"testing"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func FuzzDefinition(f *testing.F) {
	f.Add("/* sql_mode=NO_BACKSLASH_ESCAPES */ CREATE DEFINER=a@b FUNCTION f(a int) RETURNS text RETURN '\\'")
	f.Add("/* time_zone=+05:00 */ CREATE EVENT e ON SCHEDULE EVERY '1:30' HOUR_MINUTE STARTS '2037-01-01' DISABLE DO DO 1")
	f.Add("CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW FOLLOWS q SET NEW.a = 1")
	f.Fuzz(func(t *testing.T, sql string) {
		d, err := ParseDefinition(sql)
		if err != nil || (Server{}).CheckSingle(d) != nil {
			return
		}
		again, err := ParseDefinition(d.String())
		if err != nil || again.String() != d.String() {
			t.Errorf("%q is written as %q, and read back as %q, %v", sql, d, again, err)
		}
		if d.Kind == schema.Event && !SameEvent(d, again) {
			t.Errorf("%q differs from itself", sql)
		}
	})
}

func FuzzGrants(f *testing.F) {
	f.Add("GRANT SELECT, UPDATE (a, `b c`) ON TABLE shop.t TO 'app'@'10.%', r WITH GRANT OPTION")
	f.Add("REVOKE ALL ON PROCEDURE p FROM app@localhost")
	f.Fuzz(func(t *testing.T, sql string) {
		grants, _, _ := Server{}.ParseGrants(sqltext.MySQL, sql)
		for _, grant := range grants {
			if grant.Privilege != "SELECT" && grant.Privilege != "EXECUTE" || grant.Name == "" {
				continue
			}
			object := grant.Object()
			if again, err := (Server{}).GrantOf(&object); err != nil || again != grant {
				t.Errorf("%+v is read back as %+v, %v", grant, again, err)
			}
		}
	})
}

func FuzzVector(f *testing.F) {
	f.Add("[1.2345678, -0, 3e38]")
	f.Fuzz(func(t *testing.T, text string) {
		packed, err := PackVector(text)
		if err != nil {
			return
		}
		if again, err := PackVector(VectorText(packed)); err != nil || string(again) != string(packed) {
			t.Errorf("%q is read back as %q, %v", text, VectorText(again), err)
		}
	})
}
