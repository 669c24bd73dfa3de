package native

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// WithoutIntroducers removes the character sets before text in MySQL's SQL, as in _utf8mb4'a', where they change nothing.
func WithoutIntroducers(sql string) string {
	if !strings.Contains(sql, "_utf8") && !strings.Contains(sql, "_latin1") && !strings.Contains(sql, "_ascii") {
		return sql
	}
	return sqltext.MySQL.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		text := sqltext.At(in, i+1)
		isASCII := utf8.RuneCountInString(text.Text) == len(text.Text)
		needless := in[i].Is("_utf8mb4") || !sqltext.At(in, i+2).Is("COLLATE") &&
			(in[i].IsAny("_utf8", "_utf8mb3") || in[i].IsAny("_latin1", "_ascii") && isASCII)
		return sqltext.Edit{Start: in[i].Start, End: text.Start}, needless && text.Kind == sqltext.String
	})
}

var laterSettings = regexp.MustCompile(`^(/\* sql_mode=\S* \*/ )?(?:/\* (?:character_set_client|collation_connection)=\w+ \*/ )+`)

// mysqlObjectsV1 gives MySQL's objects the definitions of version 1, which kept no character sets.
func mysqlObjectsV1(s *schema.Schema) {
	if s.Engine != schema.MySQL {
		return
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		object.Definition = laterSettings.ReplaceAllString(object.Definition, "$1")
		if object.Kind == schema.View {
			object.Definition = WithoutIntroducers(object.Definition)
		}
	}
}
