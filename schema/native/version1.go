package native

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// These types are the JSON of a schema in format version 1, key for key and in
// its order, since saved plans and exports' records of that version hold hashes
// of it. They must not change.
type (
	schemaV1 struct {
		Name      string          `json:"name,omitempty"`
		Engine    string          `json:"engine,omitempty"`
		Tables    []tableV1       `json:"tables"`
		Objects   []objectV1      `json:"objects,omitempty"`
		Unmanaged []unmanagedV1   `json:"unmanaged,omitempty"`
		Unstated  json.RawMessage `json:"unstated,omitempty"`
	}
	tableV1 struct {
		Namespace        string          `json:"namespace,omitempty"`
		Name             string          `json:"name"`
		RenamedFrom      string          `json:"renamed_from,omitempty"`
		Comment          string          `json:"comment,omitempty"`
		Columns          []columnV1      `json:"columns"`
		PrimaryKey       []string        `json:"primary_key,omitempty"`
		PrimaryKeyName   string          `json:"primary_key_name,omitempty"`
		PrimaryKeyNative string          `json:"primary_key_native,omitempty"`
		Indexes          []indexV1       `json:"indexes,omitempty"`
		ForeignKeys      []foreignKeyV1  `json:"foreign_keys,omitempty"`
		Checks           []checkV1       `json:"checks,omitempty"`
		Options          optionsV1       `json:"options,omitzero"`
		Platforms        json.RawMessage `json:"platforms,omitempty"`
		Steps            json.RawMessage `json:"pre_commit_pipeline,omitempty"`
		Unstated         json.RawMessage `json:"unstated,omitempty"`
	}
	optionsV1 struct {
		Strict        bool   `json:"strict,omitempty"`
		WithoutRowID  bool   `json:"without_rowid,omitempty"`
		StorageEngine string `json:"storage_engine,omitempty"`
		Charset       string `json:"charset,omitempty"`
		Collation     string `json:"collation,omitempty"`
		Unlogged      bool   `json:"unlogged,omitempty"`
		RowSecurity   string `json:"row_security,omitempty"`
		Inherits      string `json:"inherits,omitempty"`
		Parameters    string `json:"parameters,omitempty"`
		Partitioning  string `json:"partitioning,omitempty"`
	}
	columnV1 struct {
		Name          string          `json:"name"`
		Type          json.RawMessage `json:"type"`
		Nullable      bool            `json:"nullable"`
		Default       json.RawMessage `json:"default,omitempty"`
		DefaultNative string          `json:"default_native,omitempty"`
		AutoIncrement bool            `json:"auto_increment,omitempty"`
		Numbering     string          `json:"numbering,omitempty"`
		Generated     string          `json:"generated,omitempty"`
		Stored        bool            `json:"stored,omitempty"`
		Charset       string          `json:"charset,omitempty"`
		Collation     string          `json:"collation,omitempty"`
		Platforms     json.RawMessage `json:"platforms,omitempty"`
		Native        string          `json:"native,omitempty"`
		Comment       string          `json:"comment,omitempty"`
		RenamedFrom   string          `json:"renamed_from,omitempty"`
		Using         string          `json:"using,omitempty"`
		Unstated      json.RawMessage `json:"unstated,omitempty"`
	}
	indexV1 struct {
		Name       string   `json:"name,omitempty"`
		Type       string   `json:"type,omitempty"`
		Parts      []partV1 `json:"parts"`
		Constraint bool     `json:"constraint,omitempty"`
		Deferral   string   `json:"deferral,omitempty"`
		Clustered  bool     `json:"clustered,omitempty"`
		Where      string   `json:"where,omitempty"`
		Method     string   `json:"method,omitempty"`
		Include    []string `json:"include,omitempty"`
		Native     string   `json:"native,omitempty"`
		Comment    string   `json:"comment,omitempty"`
	}
	partV1 struct {
		Column     string `json:"column,omitempty"`
		Expression string `json:"expression,omitempty"`
		Descending bool   `json:"descending,omitempty"`
		Prefix     int    `json:"prefix,omitempty"`
		Collation  string `json:"collation,omitempty"`
		Native     string `json:"native,omitempty"`
	}
	foreignKeyV1 struct {
		Name          string          `json:"name,omitempty"`
		Columns       []string        `json:"columns"`
		Parent        schema.Name     `json:"parent"`
		ParentColumns []string        `json:"parent_columns"`
		OnDelete      string          `json:"on_delete,omitempty"`
		OnUpdate      string          `json:"on_update,omitempty"`
		Deferral      string          `json:"deferral,omitempty"`
		Native        string          `json:"native,omitempty"`
		Comment       string          `json:"comment,omitempty"`
		Unstated      json.RawMessage `json:"unstated,omitempty"`
	}
	checkV1 struct {
		Name       string `json:"name,omitempty"`
		Expression string `json:"expression"`
		Native     string `json:"native,omitempty"`
		Comment    string `json:"comment,omitempty"`
	}
	objectV1 struct {
		Kind       string        `json:"kind"`
		Namespace  string        `json:"namespace,omitempty"`
		Name       string        `json:"name"`
		Table      string        `json:"table,omitempty"`
		Arguments  string        `json:"arguments,omitempty"`
		Definition string        `json:"definition"`
		DependsOn  []schema.Name `json:"depends_on,omitempty"`
		Comment    string        `json:"comment,omitempty"`
	}
	unmanagedV1 struct {
		Table schema.Name `json:"table,omitzero"`
		What  string      `json:"what"`
	}
)

// DecodeJSON reads a schema from today's JSON, or from that of version 1.
func DecodeJSON(data []byte) (*schema.Schema, error) {
	var s schema.Schema
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	var old schemaV1
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	for i := range s.Tables {
		if err := old.Tables[i].readOptions(s.Engine, &s.Tables[i]); err != nil {
			return nil, fmt.Errorf("table %s: %w", s.Tables[i].ID(), err)
		}
	}
	return &s, nil
}

func (old *tableV1) readOptions(engine string, table *schema.Table) error {
	problems := []error{PrimaryKey(engine, old.PrimaryKeyNative, table)}
	for i, column := range old.Columns {
		problems = append(problems, Column(engine, column.Native, &table.Columns[i].Options))
	}
	for i, index := range old.Indexes {
		problems = append(problems, Index(engine, index.Native, &table.Indexes[i].Options))
		for p, part := range index.Parts {
			problems = append(problems, Part(engine, part.Native, &table.Indexes[i].Parts[p].Options))
		}
	}
	for i, key := range old.ForeignKeys {
		problems = append(problems, ForeignKey(engine, key.Native, &table.ForeignKeys[i]))
	}
	for i, check := range old.Checks {
		problems = append(problems, Check(engine, check.Native, &table.Checks[i].Options))
	}
	return errors.Join(problems...)
}

// HashVersion1 is what [schema.Schema.Hash] was in version 1. It leaves out the
// fields that the model has gained since.
func HashVersion1(s *schema.Schema) (string, error) {
	sorted := s.Clone()
	sorted.Name = ""
	sorted.Sort()
	data, err := encodeVersion1(sorted)
	sum := sha256.Sum256(append(data, '\n'))
	return hex.EncodeToString(sum[:]), err
}

// kindsV1 are the kinds of object that version 1 had.
var kindsV1 = []schema.ObjectKind{
	schema.View, schema.MaterializedView, schema.Trigger, schema.VirtualTable, schema.Function, schema.Procedure, schema.Sequence,
	schema.Domain, schema.CompositeType, schema.Extension, schema.Policy, schema.Namespace, schema.Partition, schema.OtherIndex,
	schema.OtherConstraint,
}

// AsVersion1 returns a schema without the fields and the kinds of object that the
// model has gained since version 1.
func AsVersion1(s *schema.Schema) (*schema.Schema, error) {
	old := s.Clone()
	old.Objects = slices.DeleteFunc(old.Objects, func(o schema.Object) bool { return !slices.Contains(kindsV1, o.Kind) })
	mysqlObjectsV1(old)
	data, err := encodeVersion1(old)
	if err != nil {
		return nil, err
	}
	return DecodeJSON(data)
}

func encodeVersion1(s *schema.Schema) ([]byte, error) {
	var old schemaV1
	if err := json.Unmarshal(encode(s), &old); err != nil {
		return nil, err
	}
	for i := range old.Tables {
		old.Tables[i].writeOptions(s.Engine, &s.Tables[i])
	}
	for i := range old.Objects {
		old.Objects[i].Definition = definitionVersion1(s.Engine, &s.Objects[i])
		old.Objects[i].DependsOn = dependenciesVersion1(s.Engine, &s.Objects[i])
	}
	return encode(old), nil
}

// These are the parts of a definition that version 1 did not read.
var (
	sessionCharset = regexp.MustCompile(`/\* (character_set_client|collation_connection)=\w+ \*/ `)
	withNoData     = regexp.MustCompile(` WITH NO DATA(;|$)`)
	notNullNames   = regexp.MustCompile(` \((?:(?:"[^"]*")+ CONSTRAINT (?:"[^"]*")+ NOT NULL(?:, )?)+\)`)
	droppedDefault = regexp.MustCompile(`;\nALTER TABLE (?:"[^"]*"\.?)+ ALTER COLUMN (?:"[^"]*")+ DROP DEFAULT`)
)

func definitionVersion1(engine string, object *schema.Object) string {
	switch {
	case engine == schema.MySQL:
		return sessionCharset.ReplaceAllString(object.Definition, "")
	case object.Kind == schema.MaterializedView:
		return withNoData.ReplaceAllString(object.Definition, "$1")
	case object.Kind == schema.Partition:
		return droppedDefault.ReplaceAllString(notNullNames.ReplaceAllString(object.Definition, ""), "")
	}
	return object.Definition
}

// dependenciesVersion1 leaves out a namesake, such as a trigger's function, which version 1 took for the object itself on PostgreSQL.
func dependenciesVersion1(engine string, object *schema.Object) []schema.Name {
	if engine != schema.Postgres || object.Table == object.Name {
		return object.DependsOn
	}
	return slices.DeleteFunc(slices.Clone(object.DependsOn), func(name schema.Name) bool { return name == object.ID().Name })
}

func (old *tableV1) writeOptions(engine string, table *schema.Table) {
	old.PrimaryKeyNative = PrimaryKeyText(engine, table)
	for i := range table.Columns {
		options := table.Columns[i].Options
		options.Postgres = schema.Pack(options.Postgres.Get().Version1())
		old.Columns[i].Native = options.String()
	}
	for i, index := range table.Indexes {
		old.Indexes[i].Native = index.Options.String()
		for p, part := range index.Parts {
			old.Indexes[i].Parts[p].Native = part.Options.String()
		}
	}
	for i := range table.ForeignKeys {
		old.ForeignKeys[i].Native = table.ForeignKeys[i].OptionsText()
	}
	for i, check := range table.Checks {
		old.Checks[i].Native = check.Options.String()
	}
}

// TableParts is the JSON of a table without the other parts, and of each of those.
type TableParts struct {
	Table                                 []byte
	Columns, Indexes, ForeignKeys, Checks [][]byte
}

// PartsVersion1 returns the JSON that each part of a table had in version 1.
func PartsVersion1(engine string, table *schema.Table) (TableParts, error) {
	var old tableV1
	if err := json.Unmarshal(encode(table), &old); err != nil {
		return TableParts{}, err
	}
	old.writeOptions(engine, table)
	parts := TableParts{
		Columns: encodeEach(old.Columns), Indexes: encodeEach(old.Indexes),
		ForeignKeys: encodeEach(old.ForeignKeys), Checks: encodeEach(old.Checks),
	}
	old.Columns, old.Indexes, old.ForeignKeys, old.Checks = nil, nil, nil, nil
	parts.Table = encode(old)
	return parts, nil
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value) // the model holds only strings, numbers and lists of them
	return data
}

func encodeEach[T any](items []T) [][]byte {
	encoded := make([][]byte, len(items))
	for i := range items {
		encoded[i] = encode(items[i])
	}
	return encoded
}
