package sqlfile

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Only the engine knows for sure what a statement needs. So each file of a folder runs until a statement fails, waits there while the
// others run, and then tries again. The statements of one file keep their order.

// task is a file of a folder, or one statement that was split off another.
type task struct {
	// reader is nil for such a statement.
	reader *reader
	// waiting is the piece that is to run next, if it has been read, and err why it failed.
	waiting *Piece
	err     error
	// triedAt is the schedule's clock at that failure, and mentions the names in the piece.
	triedAt  int
	mentions []string
	// settings holds the file's SET statements so far, to run again when it gets its turn back.
	settings []Piece
	done     bool
}

type schedule struct {
	engine Engine
	tasks  []*task
	// current is the task whose settings the session has.
	current *task
	// clock counts the statements that have run, and madeAt holds when each name was last created or altered.
	clock  int
	madeAt map[string]int
}

func (s *Script) runByNeed(ctx context.Context, engine Engine) error {
	plan := &schedule{engine: engine, madeAt: map[string]int{}}
	for _, path := range s.paths {
		t := &task{reader: &reader{script: s, engine: engine, first: path}}
		defer t.reader.close()
		plan.tasks = append(plan.tasks, t)
	}
	// Each step is taken only if those before it get no further.
	steps := []func(context.Context) error{plan.tryLikely, plan.tryAll, plan.splitForeignKeys, plan.copyRows}
	for step := 0; len(plan.tasks) > 0; {
		if step == len(steps) {
			return plan.failures()
		}
		before := plan.clock
		if err := steps[step](ctx); err != nil {
			return err
		}
		plan.tasks = slices.DeleteFunc(plan.tasks, func(t *task) bool { return t.done })
		step++
		if plan.clock > before {
			step = 0
		}
	}
	return nil
}

// tryLikely tries the files that have not started, and those that wait at a statement which names something new.
func (s *schedule) tryLikely(ctx context.Context) error {
	return s.try(ctx, func(t *task) bool {
		return t.err == nil || slices.ContainsFunc(t.mentions, func(name string) bool { return s.madeAt[name] > t.triedAt })
	})
}

func (s *schedule) tryAll(ctx context.Context) error {
	return s.try(ctx, func(t *task) bool { return t.triedAt < s.clock })
}

func (s *schedule) try(ctx context.Context, wanted func(*task) bool) error {
	for _, t := range s.tasks {
		if wanted(t) {
			if err := s.advance(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// head returns the first tokens of a statement, which say what it is.
func (s *schedule) head(piece *Piece) []sqltext.Token {
	return s.engine.Lexicon.Tokens(piece.SQL[:min(len(piece.SQL), 400)])
}

// advance runs a task until it ends or must wait.
func (s *schedule) advance(ctx context.Context, t *task) error {
	for {
		if err := t.fill(); err != nil || t.done {
			return err
		}
		switch head := s.head(t.waiting); {
		case sqltext.StartsWith(head, "BEGIN", "START TRANSACTION", "COMMIT", "END"):
			t.waiting = nil // a failure would spoil a transaction, and other files would run inside it
		case sqltext.StartsWith(head, "ROLLBACK"):
			return &Error{File: t.waiting.File, Line: t.waiting.Line, Err: errors.New("the files of a folder cannot roll back")}
		case sqltext.StartsWith(head, "COPY"):
			return nil // see copyRows
		default:
			if err := s.runWaiting(ctx, t); err != nil || t.err != nil {
				return err
			}
		}
	}
}

// fill reads the next piece, unless one is waiting.
func (t *task) fill() error {
	if t.waiting != nil || t.reader == nil {
		t.done = t.waiting == nil
		return nil
	}
	piece, err := t.reader.next()
	if errors.Is(err, io.EOF) {
		t.done = true
		return nil
	}
	t.waiting = &piece
	return err
}

// runWaiting leaves the failure of the statement in the task. It returns one that ends the whole script.
func (s *schedule) runWaiting(ctx context.Context, t *task) error {
	if err := s.switchTo(ctx, t); err != nil {
		return err
	}
	t.err = s.engine.run(ctx, *t.waiting)
	if t.err != nil {
		t.triedAt = s.clock
		t.mentions = s.namesIn(t.waiting.SQL)
		return ctx.Err()
	}
	s.clock++
	head := s.head(t.waiting)
	s.madeAt[subjectOf(head)] = s.clock
	if sqltext.StartsWith(head, "SET", "RESET", "USE", "SELECT pg_catalog . set_config") {
		t.settings = append(t.settings, *t.waiting)
	}
	t.waiting = nil
	return nil
}

// switchTo gives the session the settings of a task. PostgreSQL's search path, which decides where things are created, does not pass
// from one file to another.
func (s *schedule) switchTo(ctx context.Context, t *task) error {
	previous := s.current
	s.current = t
	if previous == t {
		return nil
	}
	settings := t.settings
	if previous != nil && len(previous.settings) > 0 && s.engine.Lexicon.Engine == schema.Postgres {
		reset := *t.waiting
		reset.Statement = sqltext.Statement{SQL: "RESET search_path", Line: reset.Line}
		settings = append([]Piece{reset}, settings...)
	}
	for _, piece := range settings {
		if err := s.engine.run(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

// splitForeignKeys breaks the cycles of tables that refer to each other, by adding their keys afterwards.
func (s *schedule) splitForeignKeys(ctx context.Context) error {
	for _, t := range slices.Clone(s.tasks) {
		bare, keys := withoutForeignKeys(s.engine.Lexicon, *t.waiting)
		if len(keys) == 0 {
			continue
		}
		t.waiting = &bare
		for _, key := range keys {
			s.tasks = append(s.tasks, &task{waiting: &key, settings: slices.Clone(t.settings)})
		}
		if err := s.advance(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// copyRows runs one COPY. Its rows can be read only once, so it comes when nothing else can, and its failure is final.
func (s *schedule) copyRows(ctx context.Context) error {
	for _, t := range s.tasks {
		if sqltext.StartsWith(s.head(t.waiting), "COPY") {
			return errors.Join(s.runWaiting(ctx, t), t.err)
		}
	}
	return nil
}

// failures reports the files that are left, but not those that only wait for another of them.
func (s *schedule) failures() error {
	const most = 10
	missing := map[string]*task{}
	for _, t := range s.tasks {
		if head := s.head(t.waiting); sqltext.StartsWith(head, "CREATE") {
			missing[subjectOf(head)] = t
		}
	}
	var causes, all []error
	for _, t := range s.tasks {
		if t.err == nil {
			continue
		}
		all = append(all, t.err)
		if !slices.ContainsFunc(t.mentions, func(name string) bool { return missing[name] != nil && missing[name] != t }) {
			causes = append(causes, t.err)
		}
	}
	if len(causes) == 0 {
		causes = all
	}
	return errors.Join(causes[:min(len(causes), most)]...)
}

func (s *schedule) namesIn(sql string) (names []string) {
	for _, token := range s.engine.Lexicon.Tokens(sql) {
		if token.IsName() {
			names = append(names, strings.ToLower(token.Value()))
		}
	}
	return names
}

// subjectOf returns the name of what a statement creates or alters, in lower case. It is only a hint, and may be empty.
func subjectOf(head []sqltext.Token) string {
	c := sqltext.Cursor{Rest: head}
	c.SkipTo("TABLE", "VIEW", "FUNCTION", "PROCEDURE", "TYPE", "DOMAIN", "SEQUENCE", "SCHEMA", "EXTENSION", "TRIGGER", "INDEX")
	c.Next()
	c.Accept("IF", "NOT", "EXISTS")
	c.Accept("ONLY")
	_, name := c.Name()
	return strings.ToLower(name.Value())
}
