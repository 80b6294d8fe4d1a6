// Package gen reads and writes source files for the code generators. Any error ends the program.
package gen

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Prefix begins the name of a generated file.
const Prefix = "zz_generated"

// Positions holds the positions of all that [Parse] has read.
var Positions = token.NewFileSet()

// Check ends the program if err is not nil.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must returns value, or ends the program if err is not nil.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Sources lists the Go files of a folder under any build tag, except tests and those named with [Prefix].
func Sources(folder string) []string {
	return slices.DeleteFunc(Must(filepath.Glob(filepath.Join(folder, "*.go"))), func(file string) bool {
		return strings.HasSuffix(file, "_test.go") || strings.HasPrefix(filepath.Base(file), Prefix)
	})
}

// Parse parses a Go file. text is its contents, or nil to read them from the disk.
func Parse(file string, text any) *ast.File {
	return Must(parser.ParseFile(Positions, file, text, parser.SkipObjectResolution))
}

// Write writes a file. Go source is formatted first.
func Write(file string, text []byte) {
	if strings.HasSuffix(file, ".go") {
		text = Must(format.Source(text))
	}
	Check(os.WriteFile(file, text, 0o644))
}
