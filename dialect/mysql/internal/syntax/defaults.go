package syntax

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema/native"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// ParseDefault reads the SQL after DEFAULT. `(5)` and `'5'` give the same literal.
func ParseDefault(t schema.Type, sql string) schema.Default {
	c := sqltext.MySQL.Cursor(native.WithoutIntroducers(sql))
	c.Rest = sqltext.Unwrap(c.Rest)
	if len(c.Rest) == 1 && c.Peek().Is("NULL") {
		return schema.Default{}
	}
	if text, ok := parseLiteral(t, c.Rest); ok {
		// The server may hold what the type does not seem to, such as a zero date or an emoji that it prints as ?.
		value, err := CanonicalLiteral(t, text)
		isText := len(c.Rest) == 1 && (c.Peek().Kind == sqltext.String || HasCollation(t))
		if err == nil || isText || t.Kind == schema.Boolean {
			return schema.Default{Kind: schema.Literal, Value: value}
		}
	}
	expression := schema.Default{Kind: schema.Expression, Value: c.Remainder()}
	function := c.Next()
	if precision := c.Group(); !c.Done() || len(precision) > 1 {
		return expression
	}
	switch {
	case function.IsAny("current_timestamp", "now", "localtime", "localtimestamp"):
		return schema.Default{Kind: schema.Now}
	case function.IsAny("current_date", "curdate"):
		return schema.Default{Kind: schema.CurrentDate}
	case function.IsAny("current_time", "curtime"):
		return schema.Default{Kind: schema.CurrentTime}
	case function.Is("uuid") && len(expression.Value) > len("uuid"):
		return schema.Default{Kind: schema.RandomUUID}
	default:
		return expression
	}
}

// parseLiteral returns the text of a [schema.Literal], if the tokens are one.
func parseLiteral(t schema.Type, in []sqltext.Token) (text string, ok bool) {
	if sqltext.At(in, 0).Is("_binary") {
		in = in[1:]
	}
	first := sqltext.At(in, 0)
	second := sqltext.At(in, 1)
	hexadecimal := func(digits string) (string, bool) {
		bytes, err := hex.DecodeString(digits)
		return string(bytes), err == nil && (t.Kind.IsBytes() || HasCollation(t))
	}
	switch {
	case len(in) == 1 && first.Kind == sqltext.String:
		text, ok = first.Value(), true
	case len(in) == 1 && strings.HasPrefix(first.Text, "0x"):
		text, ok = hexadecimal(first.Text[2:])
	case len(in) == 1 && first.Kind == sqltext.Number:
		text, ok = first.Text, true
	case len(in) == 1 && first.Is("true"):
		text, ok = "1", true
	case len(in) == 1 && first.Is("false"):
		text, ok = "0", true
	case first.Is("-") && len(sqltext.Unwrap(in[1:])) == 1:
		number := sqltext.Unwrap(in[1:])[0]
		text, ok = "-"+number.Text, number.Kind == sqltext.Number
	case len(in) == 2 && first.Is("x") && second.Kind == sqltext.String:
		text, ok = hexadecimal(second.Value())
	case len(in) == 2 && first.Is("b") && second.Kind == sqltext.String:
		n, err := strconv.ParseUint(second.Value(), 2, 64)
		text, ok = strconv.FormatUint(n, 10), err == nil && BaseOf(t) == "bit"
	}
	if t.Kind.IsBytes() {
		text = hex.EncodeToString([]byte(text))
	}
	return text, ok
}

// CanonicalLiteral gives one text to all the spellings of a value. With an
// error it returns the text as it is.
func CanonicalLiteral(t schema.Type, text string) (string, error) {
	switch {
	case t.Kind.IsBytes():
		bytes, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		if err != nil {
			return text, fmt.Errorf("is not hexadecimal: %w", err)
		}
		if t.Fixed {
			bytes = append(bytes, make([]byte, max(t.Length-len(bytes), 0))...)
		}
		return hex.EncodeToString(bytes), nil
	case BaseOf(t) == "set":
		chosen := strings.Split(text, ",")
		ordered := slices.DeleteFunc(Members(t), func(member string) bool { return !slices.Contains(chosen, member) })
		if len(ordered) == len(chosen) {
			text = strings.Join(ordered, ",")
		}
		return text, nil
	case t.Kind == schema.String && t.Fixed:
		text = strings.TrimRight(text, " ")
	}
	if f, err := strconv.ParseFloat(text, 32); err == nil && t.Kind == schema.SmallFloat {
		return SmallFloat(f).String(), nil
	}
	value, err := row.To(t)(row.NewText(text))
	if err != nil {
		return text, err
	}
	return value.String(), nil
}

var plainText = regexp.MustCompile(`^[\w {}\[\].,:-]*$`)

// literalSQL spells the text of a [schema.Literal].
func literalSQL(t schema.Type, text string) string {
	switch {
	case t.Kind.IsBytes():
		// MariaDB keeps the default of a blob as it is written, and people write text.
		if bytes, err := hex.DecodeString(text); err == nil && IsLong(t) && plainText.Match(bytes) {
			return QuoteText(string(bytes))
		}
		return "x'" + text + "'"
	case t.Kind == schema.Boolean && (text == "true" || text == "false"):
		return map[string]string{"true": "1", "false": "0"}[text]
	case t.Kind.IsNumber() || t.Kind == schema.Boolean:
		if _, isNumber := row.ParseDecimal(text); isNumber {
			return text
		}
	case t.Kind == schema.DateTimeTZ:
		text = strings.TrimSuffix(text, "+00:00")
	}
	return QuoteText(text)
}

// DefaultSQL is the SQL after DEFAULT, or "" for none. MySQL wants parentheses
// around everything but a short literal and the time of a datetime.
func DefaultSQL(column *schema.Column) string {
	t := column.Type
	switch d := column.Default; d.Kind {
	case schema.Literal:
		if IsLong(t) || IsGeometry(t) || t.Kind == schema.JSON {
			return "(" + literalSQL(t, d.Value) + ")"
		}
		return literalSQL(t, d.Value)
	case schema.Expression:
		return "(" + d.Value + ")"
	case schema.Now:
		if t.Kind == schema.DateTime || t.Kind == schema.DateTimeTZ {
			return "CURRENT_TIMESTAMP" + fraction(t.Coarseness)
		}
		return "(now())"
	case schema.CurrentDate:
		return "(curdate())"
	case schema.CurrentTime:
		if t.Kind == schema.Time && t.Coarseness < 6 {
			return "(curtime" + fraction(t.Coarseness) + ")"
		}
		return "(curtime())"
	case schema.RandomUUID:
		return "(uuid())"
	default:
		return ""
	}
}

// NormalizeOnUpdate gives ON UPDATE the digits of the column's type, as the server requires.
func NormalizeOnUpdate(column *schema.Column) {
	if options := column.Options.MySQL.Get(); options.OnUpdate != "" {
		options.OnUpdate = "CURRENT_TIMESTAMP" + fraction(column.Type.Coarseness)
		column.Options.MySQL = schema.Pack(options)
	}
}
