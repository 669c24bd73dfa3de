// Package kit is the home of what SQL engines share, and that an engine outside this module can use too. An engine describes its
// SQL as a [github.com/schemactl/schemactl/sqltext.Lexicon], and takes what it needs of these packages:
//
//   - spell joins pieces of SQL.
//   - ddl writes constraints.
//   - naming hands out names.
//   - stored keeps the stored spelling.
//   - risk says which changes stored rows could break.
//   - sqlfile feeds it the statements of a file or a folder of SQL.
//   - relational guards stored rows, and loads new ones.
package kit
