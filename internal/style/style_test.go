package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An assignment at the head of an if statement is easy to miss, unless the
// condition is about it.
func TestIfTestsWhatItAssigns(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if statement, ok := node.(*ast.IfStmt); ok && hidesAssignment(statement) {
				t.Errorf("%s: give the assignment a line of its own", files.Position(statement.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func hidesAssignment(statement *ast.IfStmt) bool {
	var assigned []ast.Expr
	switch init := statement.Init.(type) {
	case nil:
		return false
	case *ast.AssignStmt:
		assigned = init.Lhs
	case *ast.IncDecStmt:
		assigned = []ast.Expr{init.X}
	}
	for node := range ast.Preorder(statement.Cond) {
		tested, ok := node.(ast.Expr)
		if ok && slices.ContainsFunc(assigned, func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(tested) }) {
			return false
		}
	}
	return true
}
