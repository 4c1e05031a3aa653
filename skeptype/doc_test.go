package skeptype

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryFieldIsDocumented(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if structure, isStruct := node.(*ast.StructType); isStruct {
				for _, field := range structure.Fields.List {
					assert.True(t, field.Doc != nil || field.Names == nil, "%s: %v has no comment", path, field.Names)
				}
			}
		}
	}
}
