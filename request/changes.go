package request

import (
	"errors"

	"github.com/schemactl/schemactl/changes"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Logging says where the changes to rows are saved.
type Logging struct {
	Changes string `group:"output" help:"Save every changed row in this <FILE>: .jsonl, which undo reads, or .xlsx for a reviewer."`
}

func (l Logging) check(d Destination) error {
	switch {
	case l.Changes == "":
		return nil
	case len(d.Targets) > 0:
		return errors.New("--changes is about one target, so it cannot go with targets")
	default:
		return errors.Join(checkLocal(l.Changes), changes.CheckName(l.Changes))
	}
}

// logged runs do with the file as the log of its options. The file stays only if it tells what happened.
func (l Logging) logged(s *Session, source Extraction, others []location.Place, options schemasync.Options,
	do func(schemasync.Options) error) error {
	// The preview for an approval saves no file.
	if l.Changes == "" || s.DryRun {
		return do(options)
	}
	place, err := ownFile(s, "--changes", l.Changes, source, others)
	if err != nil {
		return err
	}
	file, err := changes.Create(place.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	options.Log = file
	err = do(options)
	if _, partial := errors.AsType[*schemasync.PartialError](err); err != nil && !partial {
		return errors.Join(err, file.Withdraw())
	}
	if file.IsComplete() {
		s.asidef("Saved the changes in %s.", place)
		s.wrote(l.Changes)
	}
	return err
}
