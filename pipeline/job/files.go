package job

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// ErrNothingToRead is what a [Source] returns if it has no files and need not
// have any. Its stage then succeeds, and does nothing.
var ErrNothingToRead = errors.New("there is nothing to read")

// Reading says how a workbook's text is read, as the command's flags do.
type Reading struct {
	Table        string        `help:"The table for the rows of CSV files; each file's own name if omitted."`
	Sheets       []string      `help:"Read only these sheets; SHEET=TABLE also names the table."`
	Format       string        `enum:"xlsx,xlsm,ods,csv,tsv,json,jsonl,yaml" help:"The format, where the name does not say."`
	HeaderRow    int           `help:"The row of the column names, from 1."`
	NoHeader     bool          `help:"The first row is data."`
	Delimiter    string        `help:"What separates the fields of CSV."`
	Enclosure    string        `help:"The quote around a field of CSV, or none."`
	Escape       string        `help:"The character that makes the next quote or delimiter plain text."`
	Encoding     string        `help:"The encoding of text, if not UTF-8."`
	DateOrder    string        `enum:"dmy,mdy,ymd"`
	Decimal      string        `enum:"point,comma"`
	Nulls        []string      `help:"Texts that stand for NULL."`
	Optional     bool          `help:"Do nothing, rather than fail, if no file matches or a command prints nothing."`
	StallTimeout time.Duration `help:"How long a download may make no progress; 1m if omitted."`
}

func (r *Reading) options() spreadsheetdb.Options {
	options := spreadsheetdb.Options{
		Sheets: r.Sheets, Format: r.Format, HeaderRow: r.HeaderRow, NoHeader: r.NoHeader, Delimiter: r.Delimiter, Quote: r.Enclosure,
		Escape: r.Escape, Encoding: r.Encoding, DateOrder: r.DateOrder, Decimal: r.Decimal, Null: r.Nulls,
	}
	if r.Table != "" && len(r.Sheets) == 1 {
		options.Sheets = []string{r.Sheets[0] + "=" + r.Table}
	} else if r.Table != "" {
		options.Sheets = []string{r.Table}
	}
	return options
}

func (r *Reading) validate() error {
	if r.Table != "" && len(r.Sheets) > 1 {
		return errors.New("table names one table; with several sheets write SHEET=TABLE")
	}
	empty, err := spreadsheetdb.OpenReader("empty", strings.NewReader(""), r.options())
	if err != nil {
		return err
	}
	return empty.Close()
}

// openEach opens every place that matches, as one source.
func (r *Reading) openEach(ctx context.Context, s *Session, patterns []string, open func(place) (dialect.Source, error)) (dialect.Source, error) {
	places, err := s.inputFiles(ctx, patterns, r.StallTimeout, r.Optional)
	if err != nil {
		return nil, err
	}
	all := new(union)
	for _, p := range places {
		if source, err := open(p); err == nil {
			all.parts, all.files = append(all.parts, source), append(all.files, p.name)
		} else if !errors.Is(err, ErrNothingToRead) {
			return nil, errors.Join(err, all.Close())
		}
		if p.path != "" || p.remote != nil {
			s.Send(step.Event{Name: pipeline.FileRead, File: p.name, Data: map[string]string{versionKey: s.saved.Inputs[s.shown(p.name)]}})
		}
	}
	switch len(all.parts) {
	case 0:
		return nil, ErrNothingToRead
	case 1:
		return all.parts[0], nil
	default:
		return all, nil
	}
}

// Files is the source of any location, or of all the files that match globs,
// local or remote. Sheets of the same name, or all CSV files if Table is set, are
// one table.
type Files struct {
	Path []string `setting:"short,required" help:"Locations or globs."`
	Reading
	Scratch string `help:"The URL of a server to read a .sql file on."`
}

// Validate implements the optional method of a [Source].
func (f Files) Validate() error { return errors.Join(f.validate(), checkPatterns(f.Path...)) }

// Inputs implements [Inputter].
func (f Files) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.versionsOf(ctx, f.Path, f.StallTimeout)
}

// Open implements [Source].
func (f Files) Open(ctx context.Context, s *Session) (dialect.Source, error) {
	return f.openEach(ctx, s, f.Path, func(p place) (dialect.Source, error) {
		return location.OpenSource(ctx, p.location, location.Options{Workbook: f.options(), Scratch: f.Scratch, StallTimeout: f.StallTimeout})
	})
}

// release closes a source that has only been read, so there is no failure to report.
func release(source dialect.Source) {
	if closer, ok := source.(io.Closer); ok {
		_ = closer.Close()
	}
}
