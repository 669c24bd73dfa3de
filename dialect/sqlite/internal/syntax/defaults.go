package syntax

import (
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// randomUUID makes a version 4 UUID, for which SQLite has no function.
const randomUUID = `lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || ` +
	`substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6)))`

var (
	NumberPattern  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	integerPattern = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`)
)

// functionDefaults holds the spellings of each portable function, the usual one first.
var functionDefaults = map[schema.DefaultKind][]string{
	schema.Now:         {"CURRENT_TIMESTAMP", "datetime('now')", "datetime()"},
	schema.CurrentDate: {"CURRENT_DATE", "date('now')", "date()"},
	schema.CurrentTime: {"CURRENT_TIME", "time('now')", "time()"},
	schema.RandomUUID:  {"(" + randomUUID + ")"},
}

// DefaultSQL is what follows DEFAULT.
func DefaultSQL(column *schema.Column) string {
	value := column.Default.Value
	kind := column.Type.Kind
	switch column.Default.Kind {
	case schema.NoDefault:
		return "NULL"
	case schema.Expression:
		if IsConstant(sqltext.SQLite.Tokens(value)) {
			return value
		}
		return "(" + value + ")"
	case schema.Literal:
	default:
		return functionDefaults[column.Default.Kind][0]
	}
	switch {
	case kind == schema.Boolean && value == "true":
		return "1"
	case kind == schema.Boolean && value == "false":
		return "0"
	case kind.IsNumber() && NumberPattern.MatchString(value):
		return value
	case kind.IsBytes() && isHex(value):
		return "X'" + value + "'"
	default:
		return QuoteText(value)
	}
}

func isHex(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil
}

// IsConstant reports whether the tokens are one literal.
func IsConstant(tokens []sqltext.Token) bool {
	switch len(tokens) {
	case 1:
		return tokens[0].Kind == sqltext.String || tokens[0].Kind == sqltext.Number || tokens[0].Is("TRUE") || tokens[0].Is("FALSE")
	case 2:
		return (tokens[0].Is("-") || tokens[0].Is("+")) && tokens[1].Kind == sqltext.Number || IsBlob(tokens)
	default:
		return false
	}
}

// IsBlob reports whether the tokens start with a literal such as X'00'.
func IsBlob(tokens []sqltext.Token) bool {
	return len(tokens) >= 2 && tokens[0].Is("X") && tokens[1].Kind == sqltext.String && tokens[1].Start == tokens[0].End()
}

// ParseDefault gives a literal only where [defaultSQL] would store the same
// value. Anything else stays the SQL that it is.
func ParseDefault(sql string, tokens []sqltext.Token, t schema.Type) schema.Default {
	text := sqltext.Span(sql, tokens)
	if len(tokens) == 1 && tokens[0].Is("NULL") {
		return schema.Default{}
	}
	isText := len(tokens) == 1 && tokens[0].Kind == sqltext.String
	if !IsConstant(tokens) {
		for kind, spellings := range functionDefaults {
			for _, spelling := range spellings {
				if len(text) <= 2*len(spelling) && sqltext.SQLite.Equivalent(text, spelling) {
					return schema.Default{Kind: kind}
				}
			}
		}
		if isText = len(tokens) == 1 && tokens[0].IsName(); !isText { // SQLite takes a lone name for text
			return schema.Default{Kind: schema.Expression, Value: text}
		}
	}
	value := tokens[len(tokens)-1].Value()
	switch {
	case isText:
		text = QuoteText(value)
	case tokens[0].Is("TRUE"):
		value = "1"
	case tokens[0].Is("FALSE"):
		value = "0"
	case tokens[0].Is("-"):
		value = "-" + value
	}
	if value, ok := literalValue(value, isText, IsBlob(tokens), t); ok {
		return schema.Default{Kind: schema.Literal, Value: value}
	}
	return schema.Default{Kind: schema.Expression, Value: text}
}

func literalValue(value string, isText, isBlob bool, t schema.Type) (string, bool) {
	switch {
	case isBlob || t.Kind.IsBytes():
		return strings.ToLower(value), isBlob && t.Kind.IsBytes()
	case t.Kind == schema.Boolean:
		word, ok := map[string]string{"0": "false", "1": "true"}[value]
		return word, ok
	case t.Kind.IsNumber():
		return value, NumberPattern.MatchString(value)
	default:
		return value, isText || AffinityOf(t) == TextAffinity && integerPattern.MatchString(value)
	}
}
