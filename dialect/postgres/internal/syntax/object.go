package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// KeywordOf is how DROP and COMMENT ON name an object.
func KeywordOf(object *schema.Object) string {
	switch {
	case object.Kind == schema.Partition:
		return "TABLE"
	case IsAggregate(object):
		return "ROUTINE" // which takes a plain list of types
	default:
		return strings.ToUpper(string(object.Kind))
	}
}

func IsAggregate(object *schema.Object) bool {
	if object.Kind != schema.Function {
		return false
	}
	tokens := lexicon.Tokens(object.Definition)
	return sqltext.StartsWith(tokens, "CREATE AGGREGATE") || sqltext.StartsWith(tokens, "CREATE OR REPLACE AGGREGATE")
}

func TableOf(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: object.Table}
}

func IsRoutine(object *schema.Object) bool {
	return object.Kind == schema.Function || object.Kind == schema.Procedure
}

func IsView(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.MaterializedView
}

func IsType(object *schema.Object) bool {
	return object.Kind == schema.Domain || object.Kind == schema.CompositeType
}

// ObjectName is what follows the keyword. table is the one that the object is on.
func ObjectName(object *schema.Object, table schema.Name) string {
	switch object.Kind {
	case schema.Trigger, schema.Policy, schema.Rule, schema.OtherConstraint:
		return lexicon.Quote(object.Name) + " ON " + lexicon.QuoteName(table)
	case schema.Function, schema.Procedure:
		return lexicon.QuoteName(object.ID().Name) + "(" + object.Arguments + ")"
	case schema.Operator:
		return spell.When(object.Namespace != "", lexicon.Quote(object.Namespace)+".") + object.Name + " (" + object.Arguments + ")"
	case schema.Cast:
		return "(" + object.Name + ")"
	case schema.Extension, schema.Publication, schema.EventTrigger:
		return lexicon.Quote(object.Name)
	default:
		return lexicon.QuoteName(object.ID().Name)
	}
}

func DropSQL(object *schema.Object, table schema.Name) string {
	if object.Kind == schema.TableSetting {
		return UndoSQL(lexicon.Statements(object.Definition)[0])
	}
	if object.Kind == schema.OtherConstraint {
		return "ALTER TABLE " + lexicon.QuoteName(table) + " DROP CONSTRAINT " + lexicon.Quote(object.Name)
	}
	// A sequence may already have gone with the column that owns it.
	return spell.Words("DROP", KeywordOf(object), spell.When(object.Kind == schema.Sequence, "IF EXISTS"), ObjectName(object, table))
}

// WithNoData ends the definition of a materialized view that has not been computed.
const WithNoData = "WITH NO DATA"

// IsUsedByTables reports whether an object is of a kind, beside routines and types, that a table's definition can use.
func IsUsedByTables(object *schema.Object) bool {
	switch object.Kind {
	case schema.CollationObject, schema.TextSearchConfiguration, schema.TextSearchDictionary, schema.Operator, schema.Cast:
		return true
	default:
		return false
	}
}

// CanBeNeeded reports whether other objects can depend on one of this kind, by its name.
func CanBeNeeded(object *schema.Object) bool {
	switch object.Kind {
	case schema.Namespace, schema.Trigger, schema.Policy, schema.Rule, schema.Statistics, schema.Publication,
		schema.EventTrigger, schema.TableSetting, schema.Grant, schema.Revoke:
		return false
	default:
		return true
	}
}
