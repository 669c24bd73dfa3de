package sync

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
)

// DeleteLimit is the most rows that a run may delete. The zero value allows any.
type DeleteLimit struct {
	given bool
	// most is a number of rows in all or, with percent, a share of each table's rows.
	most    float64
	percent bool
}

// AtMost limits the rows that a run deletes from all its tables together.
func AtMost(rows int64) DeleteLimit { return DeleteLimit{given: true, most: float64(rows)} }

// AtMostPercent limits the share of its rows that each table loses.
func AtMostPercent(share float64) DeleteLimit {
	return DeleteLimit{given: true, most: share, percent: true}
}

// UnmarshalText reads a count, such as 100, or a percentage, such as 2.5%.
func (l *DeleteLimit) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	most, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if valid := err == nil && most >= 0 && (percent && most <= 100 || !percent && most == float64(int64(most))); !valid {
		return fmt.Errorf("%q is neither a number of rows nor a percentage up to 100%%", text)
	}
	if percent {
		*l = AtMostPercent(most)
	} else {
		*l = AtMost(int64(most))
	}
	return nil
}

// MarshalText writes what UnmarshalText reads, or nothing for no limit.
func (l DeleteLimit) MarshalText() ([]byte, error) {
	if !l.given {
		return nil, nil
	}
	text := strconv.FormatFloat(l.most, 'f', -1, 64)
	if l.percent {
		text += "%"
	}
	return []byte(text), nil
}

func (l DeleteLimit) check(tables []TableResult) error {
	var total int64
	var losses []string
	for _, t := range tables {
		lost := t.Deleted - t.Rewritten
		stored := t.Deleted + t.Updated + t.Unchanged
		if !l.given || lost == 0 || l.percent && float64(lost)*100 <= l.most*float64(stored) {
			continue
		}
		total += lost
		losses = append(losses, fmt.Sprintf("%s of the %s of %s", names.Number(lost), names.Count(stored, "row"), t.Name))
	}
	if total == 0 || !l.percent && float64(total) <= l.most {
		return nil
	}
	limit, _ := l.MarshalText()
	return fmt.Errorf("the load would delete %s, which is more than --max-delete %s allows; check that the source is whole, "+
		"or pass --max-delete %d", strings.Join(losses, ", "), limit, l.enough(tables))
}

func (DeleteLimit) enough(tables []TableResult) (total int64) {
	for _, t := range tables {
		total += t.Deleted - t.Rewritten
	}
	return total
}
