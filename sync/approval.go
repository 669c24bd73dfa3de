package sync

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
)

// ErrNotApproved refuses a run whose changes are not those that were approved.
var ErrNotApproved = errors.New("the changes are no longer those that were approved, since the source or the target has changed; " +
	"review them again")

// errUnasked sends a run back to its preview, which had shown nothing to ask about.
var errUnasked = fmt.Errorf("%w: it would now alter what it was only going to add to", dialect.ErrConflict)

// approval is what a run is held to. The zero value allows anything.
type approval struct {
	// given is set if someone approved a digest.
	given bool
	// stored, schema and rows are the parts of a [Result.Digest]: the target's schema
	// before and after, and the changes to its rows.
	stored, schema, rows string
	// anyRows is set if the rows were not shown, as they all go into new tables.
	anyRows bool
	// additionsOnly is set if nobody was asked, as the preview altered nothing.
	additionsOnly bool
}

const digestLength = 16

func approvalOf(digest string) approval {
	stored, rest, _ := strings.Cut(digest, "-")
	planned, rows, _ := strings.Cut(rest, "-")
	return approval{given: digest != "", stored: stored, schema: planned, rows: rows}
}

// digestOf stands for the changes of a plan, and for those to the rows if there are any.
func digestOf(plan *Plan, rows string) string {
	// A view from another engine is left out after all if its rows turn out to differ.
	to := *plan.To
	to.Objects = slices.DeleteFunc(slices.Clone(to.Objects),
		func(o schema.Object) bool { return plan.carriedViews[o.ID().Name].Name != "" })
	return strings.TrimSuffix(plan.stored.Hash()[:digestLength]+"-"+to.Hash()[:digestLength]+"-"+rows, "-")
}

// rowsDigest stands for the source's rows and, if the target can preview a load,
// for the stored values that they replace.
func rowsDigest(pass *feed.Pass, counts []dialect.Counts, previews bool) string {
	sum := sha256.New()
	fmt.Fprint(sum, pass.Digest())
	for i := 0; previews && i < len(counts); i++ {
		fmt.Fprintln(sum, counts[i].Inserted, counts[i].Updated, counts[i].Deleted, counts[i].Digest)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))[:2*digestLength]
}

// checkPlan comes before any statement runs.
func (a approval) checkPlan(plan *Plan) error {
	if a.additionsOnly && plan.Alters() {
		return errUnasked
	}
	if !a.given {
		return nil
	}
	switch now := approvalOf(digestOf(plan, "")); {
	case now.stored != a.stored:
		return errors.Join(ErrTargetChanged, ErrNotApproved)
	case now.schema != a.schema:
		return ErrNotApproved
	default:
		return nil
	}
}

// checkRows comes before the commit. The result must have its digest if one was given.
func (a approval) checkRows(result *Result) error {
	switch {
	case (a.additionsOnly || a.anyRows) && result.altersRows():
		if a.given {
			return ErrNotApproved
		}
		return errUnasked
	case a.given && !a.anyRows && approvalOf(result.Digest).rows != a.rows:
		return ErrNotApproved
	default:
		return nil
	}
}

// confirm asks about a preview that alters anything, and returns what the run is then held to.
func confirm(options *Options, preview *Result) (approval, error) {
	if !preview.alters() {
		return approval{additionsOnly: true}, nil
	}
	if err := options.Confirm(preview); err != nil {
		return approval{}, err
	}
	a := approvalOf(preview.Digest)
	a.anyRows = preview.Tables == nil
	return a, nil
}
