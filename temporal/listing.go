package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
)

// keptListings is how many stages' targets a worker remembers.
const keptListings = 8

// listing is the targets of a stage, as this worker has found them. Their locations may
// have passwords, so only their ids pass through Temporal, and each worker lists them itself.
type listing struct {
	run   string
	stage int

	mutex  sync.Mutex
	ids    []string
	places map[string]location.Place
}

// listingOf returns a copy of the listing, which it makes if it has none or a fresh one is asked for.
func (a *activities) listingOf(ctx context.Context, t task, piece *job.Piece, fresh bool) (*listing, error) {
	a.mutex.Lock()
	at := slices.IndexFunc(a.listings, func(l *listing) bool { return l.run == t.Run.ID && l.stage == t.Stage })
	if at < 0 {
		a.listings = append(a.listings[max(0, len(a.listings)-keptListings+1):], &listing{run: t.Run.ID, stage: t.Stage})
		at = len(a.listings) - 1
	}
	l := a.listings[at]
	a.mutex.Unlock()

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.places == nil || fresh {
		if err := l.read(ctx, t.Run, piece); err != nil {
			return nil, rowless{err}
		}
	}
	return &listing{ids: l.ids, places: l.places}, nil
}

func (l *listing) read(ctx context.Context, run Run, piece *job.Piece) error {
	places, err := piece.Entry.Stage.(request.Targeted).Where().List(ctx, piece.Session)
	if err != nil {
		return err
	}
	if len(places) > mostTargets {
		return fmt.Errorf("a stage can have %s targets, and this one has %s; divide them among several runs",
			names.Number(mostTargets), names.Number(len(places)))
	}
	var ids []string
	byID := map[string]location.Place{}
	for _, place := range places {
		if err := run.checkPlace(place); err != nil {
			return err
		}
		id := piece.Session.TargetID(place)
		if _, listed := byID[id]; !listed {
			ids = append(ids, id)
			byID[id] = place
		}
	}
	l.ids = ids
	l.places = byID
	return nil
}

func (a *activities) placeOf(ctx context.Context, t task, piece *job.Piece, id string) (location.Place, error) {
	for _, fresh := range []bool{false, true} {
		found, err := a.listingOf(ctx, t, piece, fresh)
		if err != nil {
			return location.Place{}, err
		}
		if place, listed := found.places[id]; listed {
			return place, nil
		}
	}
	return location.Place{}, errors.New("a target is no longer listed, or this worker's environment gives another list")
}
