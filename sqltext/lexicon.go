// Package sqltext splits SQL into tokens and scripts into statements. It compares, checks, renames within and translates the
// fragments of SQL that a schema holds. It has no grammar: all that it knows of an engine is a [Lexicon].
package sqltext

import (
	"strings"
	"sync"

	"github.com/schemactl/schemactl/schema"
)

// Lexicon is how an engine writes names, text and comments, and how its client finds the statements of a script.
// Text in single quotes, -- comments and /* comments */ are common to all.
type Lexicon struct {
	// Engine is the [schema.Schema.Engine] that this is the lexicon of.
	Engine string

	// NameQuotes holds the characters that open a quoted name. Names are written with the first. Each is closed by itself, except
	// that [ is closed by ].
	NameQuotes string
	// Case says which spellings are one name.
	Case Case
	// QuotedNamesMayBeText is set if a quoted name that names nothing is taken for text, so that its case matters.
	QuotedNamesMayBeText bool

	// DoubleQuotedText is set if "this" is text.
	DoubleQuotedText bool
	// Backslashes is set if a backslash escapes in all text.
	Backslashes bool
	// EscapedText is set if a backslash escapes in E'this'.
	EscapedText bool
	// DollarQuotes is set if $tag$this$tag$ is text.
	DollarQuotes bool

	// NestedComments is set if one /* comment */ can hold another.
	NestedComments bool
	// HashComments is set if # starts a comment.
	HashComments bool
	// SpaceAfterDashes is set if -- starts a comment only before a space.
	SpaceAfterDashes bool
	// ReturnEndsComment is set if a carriage return ends a -- comment, as a line feed does.
	ReturnEndsComment bool
	// ConditionalComments is set if the server runs what is in /*! this */ and /*M! this */. The opening is then a symbol.
	ConditionalComments bool

	// Bodies says which statements have semicolons inside them.
	Bodies Bodies
	// CommandPrefix starts a line of a script that is for the client, such as \connect. It may be empty.
	CommandPrefix string
	// DelimiterCommand is set if a script can choose what ends its statements with DELIMITER, and USE needs no delimiter.
	DelimiterCommand bool
}

// Case is a rule for the letter case of names.
type Case uint8

// The rules of case.
const (
	IgnoresCase      Case = iota // in every alphabet, quoted or not
	IgnoresASCIICase             // so É and é are two names
	LowersBareNames              // a quoted name is exact, and in any other A to Z become lower case
)

// Bodies is a set of the places in which a semicolon does not end the statement.
type Bodies uint8

// The places.
const (
	Parentheses    Bodies = 1 << iota
	AtomicBodies          // BEGIN ATOMIC ... END in CREATE FUNCTION and CREATE PROCEDURE
	TriggerBodies         // CREATE TRIGGER, as far as ; END
	CompoundBodies        // BEGIN ... END in the CREATE of a routine, a trigger or an event, with END IF and the like inside
)

// The lexicons of the engines whose SQL a workbook or a schema file can hold. Change only a copy of one.
var (
	// Standard is for a schema of no engine: standard SQL, and the backquotes that people also type.
	Standard = &Lexicon{NameQuotes: "\"`"}

	SQLite = &Lexicon{
		Engine: schema.SQLite, NameQuotes: "\"`[", Case: IgnoresASCIICase, QuotedNamesMayBeText: true,
		Bodies: TriggerBodies, CommandPrefix: ".",
	}
	Postgres = &Lexicon{
		Engine: schema.Postgres, NameQuotes: `"`, Case: LowersBareNames, EscapedText: true, DollarQuotes: true,
		NestedComments: true, ReturnEndsComment: true,
		Bodies: Parentheses | AtomicBodies, CommandPrefix: `\`,
	}
	// MySQL is that of the default sql_mode.
	MySQL = &Lexicon{
		Engine: schema.MySQL, NameQuotes: "`", DoubleQuotedText: true, Backslashes: true,
		HashComments: true, SpaceAfterDashes: true, ConditionalComments: true,
		DelimiterCommand: true,
	}
)

// registered holds the lexicons of other engines by name.
var registered sync.Map

// Register makes [For] know the lexicon of another engine, and returns it. Call it before the engine is first used.
func Register(lexicon *Lexicon) *Lexicon {
	registered.Store(lexicon.Engine, lexicon)
	return lexicon
}

// For returns the lexicon of an engine, or [Standard] if it has none.
func For(engine string) *Lexicon {
	for _, lexicon := range [...]*Lexicon{Standard, SQLite, Postgres, MySQL} {
		if lexicon.Engine == engine {
			return lexicon
		}
	}
	if lexicon, ok := registered.Load(engine); ok {
		return lexicon.(*Lexicon)
	}
	return Standard
}

// Quote makes a name safe to use in SQL.
func (l *Lexicon) Quote(name string) string {
	open := l.NameQuotes[:1]
	end := string(closerOf(open[0]))
	return open + strings.ReplaceAll(name, end, end+end) + end
}

func closerOf(quote byte) byte {
	if quote == '[' {
		return ']'
	}
	return quote
}

// QuoteName quotes a name, after its namespace if it has one.
func (l *Lexicon) QuoteName(name schema.Name) string {
	if name.Namespace == "" {
		return l.Quote(name.Name)
	}
	return l.Quote(name.Namespace) + "." + l.Quote(name.Name)
}

// QuoteList quotes the names, and puts them in parentheses.
func (l *Lexicon) QuoteList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = l.Quote(name)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

var backslashEscaper = strings.NewReplacer(`\`, `\\`, "\x00", `\0`)

// QuoteText makes text a string literal.
func (l *Lexicon) QuoteText(text string) string {
	if l.Backslashes {
		text = backslashEscaper.Replace(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Fold gives one form to the stored names that the engine takes for one.
func (l *Lexicon) Fold(name string) string {
	switch l.Case {
	case IgnoresCase:
		return strings.ToLower(name)
	case IgnoresASCIICase:
		return lowerASCII(name)
	default:
		return name
	}
}

// SameName reports whether the engine takes two stored names for one.
func (l *Lexicon) SameName(a, b string) bool {
	switch l.Case {
	case IgnoresCase:
		return strings.EqualFold(a, b)
	case IgnoresASCIICase:
		return equalInASCII(a, b)
	default:
		return a == b
	}
}

// NameOf returns the name that a token stands for.
func (l *Lexicon) NameOf(token Token) string {
	if token.Kind == Word && l.Case == LowersBareNames {
		return lowerASCII(token.Text)
	}
	return token.Value()
}

// Names reports whether the token is this name.
func (l *Lexicon) Names(token Token, name string) bool {
	return token.IsName() && l.SameName(l.NameOf(token), name)
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func lowerASCII(name string) string {
	for at := range len(name) {
		if lowerByte(name[at]) != name[at] {
			lowered := []byte(name)
			for i, c := range lowered {
				lowered[i] = lowerByte(c)
			}
			return string(lowered)
		}
	}
	return name
}

func equalInASCII(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for at := range len(a) {
		if lowerByte(a[at]) != lowerByte(b[at]) {
			return false
		}
	}
	return true
}
