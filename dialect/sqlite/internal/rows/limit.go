package rows

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var (
	errNaN     = errors.New("cannot be stored: SQLite would make it NULL")
	errInexact = errors.New("has more digits than SQLite keeps of a number; store it in a text column")
)

// Limit returns the converter that refuses what would not read back equal, or nil.
func Limit(table *schema.Table, t schema.Type) row.Converter {
	kind := t.Kind
	class := syntax.AffinityOf(t)
	if syntax.IsLooseAny(table, t) {
		class = syntax.NumericAffinity
	}
	if class == syntax.TextAffinity || kind.IsInteger() || kind.IsTemporal() || kind.IsBytes() || kind == schema.Boolean ||
		kind == schema.Decimal && t.Precision > 0 && t.Precision <= syntax.ExactDigits {
		return nil
	}
	becomesNumber := fmt.Errorf("would be stored as a number, and not as typed, in a column declared %s; declare it TEXT",
		syntax.Declaration(t))
	return func(v row.Value) (row.Value, error) {
		switch v.Kind() {
		case row.Float:
			if math.IsNaN(v.Float()) {
				return v, errNaN
			}
		case row.Decimal:
			if _, whole := syntax.WholeDecimal(v); !whole && !v.FitsFloat() {
				return v, errInexact
			}
		case row.Text:
			if class != syntax.NoAffinity && changesAsNumber(v.Text()) {
				return v, becomesNumber
			}
		}
		return v, nil
	}
}

// changesAsNumber reports whether a numeric column would give other text back.
func changesAsNumber(text string) bool {
	trimmed := strings.Trim(text, " \t\n\v\f\r")
	if !syntax.NumberPattern.MatchString(trimmed) {
		return false
	}
	number, ok := row.ParseDecimal(trimmed)
	return !ok || syntax.FromDriver(syntax.ToDriver(number)).String() != text
}
