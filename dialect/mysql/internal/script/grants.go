package script

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// privileges reads a GRANT or a REVOKE. One that is about roles, the server or another database is passed over.
func (r *scriptRun) privileges(sql string, gives bool) error {
	grants, database, err := r.ParseGrants(r.lexicon, sql)
	if errors.Is(err, syntax.ErrNotOnObjects) {
		return nil
	}
	if err != nil || database != "" && !r.aliases[strings.ReplaceAll(database, `\`, "")] {
		return err
	}
	for _, grant := range grants {
		if gives {
			r.give(grant)
		} else {
			r.revoke(grant)
		}
	}
	return nil
}

func (r *scriptRun) give(grant syntax.Grant) {
	isOption := grant.Privilege == syntax.GrantOption
	for i := range r.grants {
		if r.grants[i].Level() == grant.Level() {
			grant.Grantable = grant.Grantable || isOption || r.grants[i].Grantable
			r.grants[i].Grantable = grant.Grantable
		}
	}
	plain := grant
	plain.Grantable = false
	r.revokes = slices.DeleteFunc(r.revokes, func(revoked syntax.Grant) bool {
		return revoked == plain || grant.Grantable && revoked == grant.Level()
	})
	if !isOption && !slices.Contains(r.grants, grant) {
		r.grants = append(r.grants, grant)
	}
}

func (r *scriptRun) revoke(revoked syntax.Grant) {
	for i := range r.grants {
		r.grants[i].Grantable = r.grants[i].Grantable && r.grants[i].Level() != revoked
	}
	r.grants = slices.DeleteFunc(r.grants, func(grant syntax.Grant) bool {
		sameColumns := revoked.Column == "" || strings.EqualFold(revoked.Column, grant.Column)
		return grant.Level() == revoked.Level() && grant.Privilege == revoked.Privilege && sameColumns
	})
	if !slices.Contains(r.revokes, revoked) {
		r.revokes = append(r.revokes, revoked)
	}
}
