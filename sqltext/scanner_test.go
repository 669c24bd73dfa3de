package sqltext

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// pieces shows each statement after its line, with the rows of a COPY and the error that ends the script.
func pieces(lexicon *Lexicon, script string) (found []string) {
	scanner := lexicon.NewScanner(strings.NewReader(script))
	for {
		statement, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		if err != nil {
			return append(found, fmt.Sprint(statement.Line, " error: ", err))
		}
		found = append(found, fmt.Sprint(statement.Line, " ", statement.SQL))
		if statement.IsCommand {
			found = append(found, "(command)")
		}
		if strings.HasPrefix(statement.SQL, "COPY") {
			data := scanner.Data()
			rows, _ := io.ReadAll(iotest.OneByteReader(data))
			found = append(found, fmt.Sprintf("%q %v", rows, data.Err() != nil))
		}
	}
}

func TestScanner(t *testing.T) {
	const trigger = "CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT CASE WHEN 1 THEN 2 END;\nSELECT 2; END"
	const routine = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END"
	for _, c := range []struct {
		lexicon *Lexicon
		script  string
		want    []string
	}{
		{SQLite, "\ufeff;; a ';' [;] -- ;\n;/* ;\n */ b", []string{"1 a ';' [;]", "3 b"}},
		{SQLite, "\xff\xfea\x00;\x00", []string{"1 a"}},
		{SQLite, ".mode csv\r\n" + trigger + "; b;", []string{"1 .mode csv", "(command)", "2 " + trigger, "3 b"}},
		{SQLite, "a;\nb\n'c;\n", []string{"1 a", "3 error: a quote or a comment is not closed"}},
		{Postgres, `a $x$ $$; $x$ e'\';' /* /* */ ; */ (b; c); \c d` + "\ne", []string{
			`1 a $x$ $$; $x$ e'\';' /* /* */ ; */ (b; c)`, `1 \c d`, "(command)", "2 e",
		}},
		{Postgres, routine + "; BEGIN; END;", []string{"1 " + routine, "1 BEGIN", "1 END"}},
		{Postgres, "COPY t;\n1\t';\n\\.x\n\\.\r\nb;", []string{"1 COPY t", `"1\t';\n\\.x\n" false`, "5 b"}},
		{Postgres, "COPY t;\n1\n", []string{"1 COPY t", `"1\n" true`}},
		{MySQL, "--x\nUSE d\nDELIMITER $$\na; '$$' END$$ b$$\ndelimiter ';'\nc # ;\n;", []string{"2 USE d", "4 a; '$$' END", "4 b", "6 c"}},
		{MySQL, `/*!40101 a */; /* b; */ c "\";" 1--1;`, []string{"1 /*!40101 a */", `1 c "\";" 1--1`}},
	} {
		if got := pieces(c.lexicon, c.script); !slices.Equal(got, c.want) {
			t.Errorf("%q:\n got %q\nwant %q", c.script, got, c.want)
		}
	}
}

func TestCompoundBodies(t *testing.T) {
	lexicon := *MySQL
	lexicon.Bodies = CompoundBodies
	const routine = "CREATE DEFINER=a@b PROCEDURE p() BEGIN IF t.end THEN SET x = CASE WHEN 1 THEN 2 END; END IF; " +
		"CASE x WHEN 1 THEN BEGIN END; END CASE; END"
	got := pieces(&lexicon, "CREATE TABLE event (begin int); "+routine+"; BEGIN; b")
	if want := []string{"1 CREATE TABLE event (begin int)", "1 " + routine, "1 BEGIN", "1 b"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestScannerReadsPastItsBuffer(t *testing.T) {
	lines := strings.Repeat("x;\n", readSize)
	got := pieces(Postgres, "/*"+lines+"*/a '"+lines+"';COPY t;\n"+lines+"\\.\n"+strings.Repeat("b ", readSize))
	want := []string{
		fmt.Sprint(readSize+1, " a '", lines, "'"), fmt.Sprint(2*readSize+1, " COPY t"), fmt.Sprintf("%q false", lines),
		fmt.Sprint(3*readSize+3, " ", strings.Repeat("b ", readSize-1), "b"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}

func TestScannerFollowsItsLexicon(t *testing.T) {
	scanner := MySQL.NewScanner(strings.NewReader("-- one\na; b '\\'; /* two */"))
	var seen []string
	scanner.OnComment = func(text string) { seen = append(seen, text) }
	for statement, err := scanner.Next(); err == nil; statement, err = scanner.Next() {
		seen = append(seen, statement.SQL)
		scanner.Lexicon.Backslashes = false
	}
	if want := []string{"-- one", "a", `b '\'`, "/* two */"}; !slices.Equal(seen, want) || !MySQL.Backslashes {
		t.Errorf("got %q", seen)
	}
}

// FuzzScanner checks the streaming scanner against the tokens of the whole script.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		"a; 'b;' -- c\n(d;e); $$;$$", "CREATE TRIGGER x BEGIN a; END; b", "DELIMITER //\na//b", "COPY t;\n\\.\n\\x",
		"CREATE FUNCTION f BEGIN ATOMIC a; END; b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, lexicon := range []*Lexicon{SQLite, Postgres, MySQL} {
			pieces(lexicon, script)
			plain := *lexicon
			plain.CommandPrefix = ""
			plain.DelimiterCommand = false
			plain.SpaceAfterDashes = false
			script := " " + script // so that it has no byte order mark
			if _, err := plain.Tokenize(script); err != nil {
				continue
			}
			var got []string
			scanner := plain.NewScanner(strings.NewReader(script))
			for statement, err := scanner.Next(); err == nil; statement, err = scanner.Next() {
				got = append(got, statement.SQL)
			}
			if want := plain.Statements(script); !slices.Equal(got, want) {
				t.Fatalf("%s: got %q, want %q", lexicon.Engine, got, want)
			}
		}
	})
}
