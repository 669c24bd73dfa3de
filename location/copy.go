package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
)

// localCopy is a remote or a committed place, in a temporary folder that nobody else can change.
type localCopy struct {
	Place
	original Place
	folder   string
}

// copyHere serves for what can be read only from a path.
func (p Place) copyHere(ctx context.Context) (*localCopy, error) {
	folder, err := os.MkdirTemp("", "schemactl-copy-")
	if err != nil {
		return nil, err
	}
	c := &localCopy{original: p, folder: folder}
	var path string
	if p.committed != nil {
		if path, err = p.committed.copyTo(ctx, folder); err != nil {
			err = fmt.Errorf("%s: %w", p, err)
		}
	} else {
		path = filepath.Join(folder, filepath.Base(filepath.FromSlash(p.Base())))
		err = Place{Path: path}.Write(ctx, func(to io.Writer) error { return p.CopyTo(ctx, to) })
	}
	if err != nil {
		return nil, errors.Join(err, c.remove())
	}
	c.Place = Place{Name: path, Path: path, address: path}
	return c, nil
}

func (c *localCopy) remove() error { return os.RemoveAll(c.folder) }

// failed removes the copy, and words an error about it as one about the original.
func (c *localCopy) failed(err error) error {
	text := strings.ReplaceAll(err.Error(), filepath.Clean(c.Path), strings.TrimSuffix(c.original.String(), "/"))
	return errors.Join(renamedError{err, strings.ReplaceAll(text, c.folder+string(filepath.Separator), "")}, c.remove())
}

type renamedError struct {
	cause error
	text  string
}

func (e renamedError) Error() string { return e.text }
func (e renamedError) Unwrap() error { return e.cause }

func (p Place) openCopy(ctx context.Context, options Options) (Source, error) {
	c, err := p.copyHere(ctx)
	if err != nil {
		return nil, err
	}
	options.Workbook.Name = cmp.Or(options.Workbook.Name, p.String())
	source, err := c.OpenSource(ctx, options)
	if err != nil {
		return nil, c.failed(err)
	}
	closing := compose.Mapping{Close: func() error { return errors.Join(source.Close(), c.remove()) }}
	return copiedSource{compose.Map(source, closing), p.String()}, nil
}

type copiedSource struct {
	*compose.Mapped
	name string
}

func (s copiedSource) String() string { return s.name }

// OpenToCompare opens a place as a target that is only read. It may therefore also be SQL, a remote file or a committed one.
func (p Place) OpenToCompare(ctx context.Context, options Options) (Target, error) {
	if p.Remote == nil && p.committed == nil {
		if p.IsSQL(options) {
			return openScriptTarget(ctx, p.Path, options)
		}
		return p.OpenTarget(ctx)
	}
	c, err := p.copyHere(ctx)
	if err != nil {
		return nil, err
	}
	// A folder may be new since the commit, but a file is more likely mistyped.
	if c.IsMissing(ctx) && !c.IsFolder() {
		return nil, c.failed(fmt.Errorf("%s does not exist; if it is a folder that is new since, end it with /", c.Path))
	}
	target, err := c.OpenToCompare(ctx, options)
	if err != nil {
		return nil, c.failed(err)
	}
	return copiedTarget{target, target.(dialect.Transactor), c}, nil
}

type copiedTarget struct {
	Target
	dialect.Transactor
	copy *localCopy
}

func (t copiedTarget) String() string { return t.copy.original.String() }
func (t copiedTarget) Close() error   { return errors.Join(t.Target.Close(), t.copy.remove()) }
