package syntax

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/schema"
)

// InterimPrefix starts the name that a constraint or a trigger has during an online copy, while its own is taken.
const InterimPrefix = InterimStem + "l_"

// InterimStem starts every name that only lasts for an online copy.
const InterimStem = "_sct"

// The name of a foreign key that yields has a digit for each of its true actions, so that nothing else is needed to restore it.
// The digit is a place in yielded, or 2 for an action that has stayed.
var (
	yielded      = []schema.Action{schema.NoAction, schema.Restrict}
	yieldingName = regexp.MustCompile(`(?s)^` + InterimStem + `([012]{2})(.+)`)
)

// Yield has a foreign key cascade where it would keep its parent's row from being deleted or updated, as far as it may.
func Yield(key *schema.ForeignKey, toDelete, toUpdate bool) {
	yield := func(action *schema.Action, may bool) string {
		if !may || !slices.Contains(yielded, *action) {
			return "2"
		}
		digit := strconv.Itoa(slices.Index(yielded, *action))
		*action = schema.Cascade
		return digit
	}
	if digits := yield(&key.OnDelete, toDelete) + yield(&key.OnUpdate, toUpdate); digits != "22" {
		key.Name = InterimStem + digits + key.Name
	}
}

// Unyield takes [Yield] back, and reports whether there was anything to take back.
func Unyield(key *schema.ForeignKey) bool {
	found := yieldingName.FindStringSubmatch(key.Name)
	if found == nil {
		return false
	}
	key.Name = found[2]
	for i, action := range []*schema.Action{&key.OnDelete, &key.OnUpdate} {
		if place := int(found[1][i] - '0'); place < len(yielded) {
			*action = yielded[place]
		}
	}
	return true
}

// EveryRow stands in a guard of an online copy where a condition can narrow it to the row that a trigger has.
const EveryRow = " WHERE TRUE /* every row */"
