package sqltext

// bodyTracker follows a statement token by token, to know whether a semicolon would end it.
type bodyTracker struct {
	bodies Bodies
	// head holds the first count tokens, which say what the statement is.
	head  [4]Token
	count int
	// last and beforeLast are the latest tokens.
	last, beforeLast Token
	// depth counts the open parentheses, bodies and, within a body, CASE expressions.
	depth  int
	atomic bool
	// kind is the keyword that says what a CREATE makes, once that has come.
	kind Token
}

func (b *bodyTracker) add(token Token) {
	if b.count < len(b.head) {
		b.head[b.count] = token
		b.count++
	}
	switch {
	case token.Kind == Symbol && b.bodies&Parentheses != 0:
		b.depth += token.nesting()
	case b.bodies&CompoundBodies != 0:
		b.addToCompound(token)
	case b.atomic && token.Is("CASE"):
		b.depth++
	case b.atomic && token.Is("END"):
		b.depth--
	case b.bodies&AtomicBodies != 0 && token.Is("ATOMIC") && b.last.Is("BEGIN") && b.isRoutine():
		b.atomic = true
		b.depth++
	}
	b.beforeLast = b.last
	b.last = token
}

func (b *bodyTracker) addToCompound(token Token) {
	switch {
	case token.Kind != Word || !b.head[0].Is("CREATE") || b.last.IsAny(".", "@"):
	case b.kind.Kind == 0:
		if token.IsAny("TABLE", "VIEW", "INDEX", "PROCEDURE", "FUNCTION", "TRIGGER", "EVENT") {
			b.kind = token
		}
	case b.kind.IsAny("TABLE", "VIEW", "INDEX"):
	case token.Is("END"):
		b.depth--
	case b.last.Is("END"):
		if token.IsAny("IF", "LOOP", "WHILE", "REPEAT") {
			b.depth++ // their starts are not counted
		}
	case token.IsAny("BEGIN", "CASE"):
		b.depth++
	}
}

func (b *bodyTracker) isRoutine() bool {
	return StartsWith(b.head[:], "CREATE FUNCTION", "CREATE PROCEDURE", "CREATE OR REPLACE FUNCTION", "CREATE OR REPLACE PROCEDURE")
}

// mayEnd reports whether the statement ends if a semicolon comes next.
func (b *bodyTracker) mayEnd() bool {
	if b.bodies&TriggerBodies != 0 && b.head[0].Is("CREATE") &&
		StartsWith(b.head[1:], "TRIGGER", "TEMP TRIGGER", "TEMPORARY TRIGGER") {
		return b.beforeLast.Is(";") && b.last.Is("END")
	}
	return b.depth <= 0
}

// StatementEnd returns the position of the semicolon that ends the first statement, or -1.
func (l *Lexicon) StatementEnd(tokens []Token) int {
	tracker := bodyTracker{bodies: l.Bodies}
	for at, token := range tokens {
		if token.Is(";") && tracker.mayEnd() {
			return at
		}
		tracker.add(token)
	}
	return -1
}

// Statements splits SQL that has been checked into its statements, without their semicolons. For a file, use a [Scanner].
func (l *Lexicon) Statements(sql string) (statements []string) {
	for tokens := l.Tokens(sql); len(tokens) > 0; {
		end := l.StatementEnd(tokens)
		if end < 0 {
			return append(statements, Span(sql, tokens))
		}
		if end > 0 {
			statements = append(statements, Span(sql, tokens[:end]))
		}
		tokens = tokens[end+1:]
	}
	return statements
}
