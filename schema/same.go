package schema

import "reflect"

// SameChange reports whether two changes are of one type and do the same to the
// same part, even if they point into different copies of the schemas.
func SameChange(a, b Change) bool {
	if reflect.TypeOf(a) != reflect.TypeOf(b) || a.Subject() != b.Subject() {
		return false
	}
	return reflect.DeepEqual(partOf(a), partOf(b))
}

// partOf returns what tells a change from the others of its type and subject.
func partOf(change Change) any {
	switch c := change.(type) {
	case RenameColumn:
		return c.To
	case AddColumn:
		return c.Column.Name
	case DropColumn:
		return c.Column.Name
	case ModifyColumn:
		return c.To.Name
	case AddIndex:
		return c.Index
	case DropIndex:
		return c.Index
	case AddForeignKey:
		return c.ForeignKey
	case DropForeignKey:
		return c.ForeignKey
	case AddCheck:
		return c.Check
	case DropCheck:
		return c.Check
	case AddObject:
		return c.Object.ID()
	case DropObject:
		return c.Object.ID()
	case ModifyObject:
		return c.To.ID()
	default:
		return nil
	}
}
