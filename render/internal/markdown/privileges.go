package markdown

import (
	"strings"

	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// addPrivilege files a grant or a revoke under what it is on. One on a whole namespace or database has the zero ID.
func (x *Index) addPrivilege(privilege *schema.Object) {
	candidates := x.named[privilege.GrantedOn()]
	var on schema.ObjectID
	for _, id := range candidates {
		if len(candidates) == 1 || id.Kind == "" && privilege.Table != "" || strings.HasSuffix(privilege.Arguments, "("+id.Arguments+")") {
			on = x.Section(id)
			break
		}
	}
	x.privileges[on] = append(x.privileges[on], privilege)
}

func (p *Page) privilegeGrid(on schema.ObjectID) {
	rows := make([][]string, len(p.privileges[on]))
	for i, privilege := range p.privileges[on] {
		// One that is on a partition is shown with its table.
		what := privilege.Arguments + describe.When(privilege.Table != "" && privilege.Table != on.Name.Name, " ON "+privilege.Table)
		rows[i] = []string{Name(privilege.Name), Code(what), ""}
		if privilege.Kind == schema.Revoke {
			rows[i] = []string{Name(privilege.Name), "", Code(what)}
		}
	}
	p.Grid("Privileges", []string{"Role", "Granted", "Revoked"}, rows)
}
