package sqlite_test

import (
	"slices"
	"strings"
	"testing"
)

// coverage says what becomes of each pragma, and of each column of those that describe a schema. The inspector parses the statements in
// sqlite_schema, and reports as unmanaged any clause that it does not know. What is modelled here is what those statements say.
var coverage = map[string]string{
	"modelled": `user_version application_id
		sqlite_schema.type sqlite_schema.name sqlite_schema.tbl_name sqlite_schema.sql sqlite_sequence.name sqlite_sequence.seq
		table_list table_list.schema table_list.name table_list.type table_list.ncol table_list.wr table_list.strict
		table_info table_xinfo table_xinfo.cid table_xinfo.name table_xinfo.type table_xinfo.notnull table_xinfo.dflt_value
		table_xinfo.pk table_xinfo.hidden
		index_list index_list.name index_list.unique index_list.origin index_list.partial
		index_info index_xinfo index_xinfo.seqno index_xinfo.cid index_xinfo.name index_xinfo.desc index_xinfo.coll index_xinfo.key
		foreign_key_list foreign_key_list.seq foreign_key_list.table foreign_key_list.from foreign_key_list.to
		foreign_key_list.on_update foreign_key_list.on_delete foreign_key_list.match`,
	"a place in the file or in a list": "sqlite_schema.rootpage index_list.seq foreign_key_list.id",
	"how the file is stored, which the shell's dump leaves out too": `auto_vacuum encoding journal_mode page_size default_cache_size
		page_count freelist_count schema_version data_version`,
	"a command": `foreign_key_check incremental_vacuum integrity_check
		optimize quick_check shrink_memory wal_checkpoint`,
	"a fact of the engine or the connection": `collation_list compile_options database_list function_list module_list pragma_list`,
	"a setting that ends with the connection": `analysis_limit automatic_index busy_timeout cache_size cache_spill case_sensitive_like
		cell_size_check checkpoint_fullfsync count_changes data_store_directory defer_foreign_keys empty_result_callbacks foreign_keys
		full_column_names fullfsync hard_heap_limit ignore_check_constraints journal_size_limit legacy_alter_table lock_proxy_file
		locking_mode max_page_count mmap_size query_only read_uncommitted recursive_triggers reverse_unordered_selects secure_delete
		short_column_names soft_heap_limit synchronous temp_store temp_store_directory threads trusted_schema wal_autocheckpoint
		writable_schema`,
}

// A new version of the engine fails this until each thing that it adds is understood.
func TestEveryPartOfTheCatalogIsAccountedFor(t *testing.T) {
	var known []string
	for _, names := range coverage {
		known = append(known, strings.Fields(names)...)
	}
	found := newFile(t, shelves).query(`SELECT name FROM pragma_pragma_list UNION ALL
		SELECT replace(t.value, 'pragma_', '') || '.' || c.name FROM json_each('["sqlite_schema", "sqlite_sequence", "pragma_table_list",
			"pragma_table_xinfo", "pragma_index_list", "pragma_index_xinfo", "pragma_foreign_key_list"]') t, pragma_table_info(t.value) c`)
	for _, name := range found {
		if !slices.Contains(known, name) {
			t.Errorf("%s is neither modelled nor declared irrelevant", name)
		}
	}
	for _, name := range strings.Fields(coverage["modelled"]) {
		if !slices.Contains(found, name) {
			t.Errorf("the engine has no %s", name)
		}
	}
}
