package sync

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// LeftToDo lists what the target goes without, in the spelling of the source's
// engine, for a person to rewrite. It is empty if nothing with a definition was left.
func (p *Plan) LeftToDo() string {
	var list strings.Builder
	defined := false
	for _, note := range p.Notes {
		if note.Kind != schema.NotCarried {
			continue
		}
		fmt.Fprintf(&list, "\n-- %s\n", names.Printable(note.String()))
		if note.SQL != "" {
			defined = true
			list.WriteString(strings.TrimRight(note.SQL, "; \n") + ";\n")
		}
	}
	if !defined {
		return ""
	}
	return "-- schemactl did not carry these. They are in the source's spelling, to be rewritten for the target.\n" + list.String()
}
