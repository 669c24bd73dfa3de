// Package hosted holds only tests. They run the conformance suite on servers with
// the settings that hosting companies give them. docs/internals/testing.md lists their flag.
package hosted
