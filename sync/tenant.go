package sync

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// ForgetOtherTenants fits a plan from [ReadPlan], which was made in one tenant's namespace, to any tenant's. The plan then knows only
// the default namespace and those that it returns: the ones that it changes or refers to. A plan of version 1 stays as it is.
func (p *Plan) ForgetOtherTenants() (namespaces []string, ok bool) {
	if p.stored == nil {
		return nil, false
	}
	for _, change := range schema.Diff(p.stored, p.To) {
		namespaces = append(namespaces, change.Subject().Namespace)
	}
	namespaces = slices.Concat(onlyIn(p.stored, namespaces).Namespaces(), onlyIn(p.To, namespaces).Namespaces())
	p.stored = onlyIn(p.stored, namespaces)
	p.To = onlyIn(p.To, namespaces)
	p.storedHash = ""
	return namespaces, true
}

// onlyIn returns the part of a schema that is in the default namespace or in one of these.
func onlyIn(whole *schema.Schema, namespaces []string) *schema.Schema {
	isOther := func(namespace string) bool { return namespace != "" && !slices.Contains(namespaces, namespace) }
	s := whole.Clone()
	s.Tables = slices.DeleteFunc(s.Tables, func(t schema.Table) bool { return isOther(t.Namespace) })
	s.Objects = slices.DeleteFunc(s.Objects, func(o schema.Object) bool {
		return isOther(o.Namespace) || o.Kind == schema.Namespace && isOther(o.Name)
	})
	s.Unmanaged = slices.DeleteFunc(s.Unmanaged, func(u schema.Unmanaged) bool { return isOther(u.Table.Namespace) })
	return s
}
