package gocore_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const releasedAPI = "../tests/released_go_api.txt"

var release = flag.Bool("release", false, "pin the declarations of the names that the manual shows")

// TestTheReleasedAPIStands checks that every pinned declaration is unchanged.
// At a release, `go test ./gocore -release` pins them afresh.
func TestTheReleasedAPIStands(t *testing.T) {
	declared := declarations(t)
	if *release {
		pin(t, declared)
	}
	for line := range strings.Lines(read(t, releasedAPI)) {
		if _, ok := declared[line]; !ok {
			t.Errorf("this was released, but has changed or gone: %s", line)
		}
	}
}

// declarations maps a line for each exported function, type, field and value of the public packages
// to the name under which the manual would show it.
func declarations(t *testing.T) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "internal" {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		tree, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
		if err != nil || !ast.FileExports(tree) {
			return err
		}
		add := func(shownAs, text string) {
			found[filepath.Join("gocore", filepath.Dir(file))+": "+text+"\n"] = shownAs
		}
		ast.Inspect(tree, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					signature := fmt.Sprintf("[%s](%s) (%s)", typesOf(node.Type.TypeParams), typesOf(node.Type.Params), typesOf(node.Type.Results))
					add(node.Name.Name, "func "+node.Name.Name+strings.TrimPrefix(signature, "[]"))
				}
			case *ast.TypeSpec:
				add(node.Name.Name, "type "+node.Name.Name)
				if fields, ok := node.Type.(*ast.StructType); ok {
					for _, field := range fields.Fields.List {
						for _, name := range field.Names {
							add(node.Name.Name, "field "+node.Name.Name+"."+name.Name+" "+types.ExprString(field.Type))
						}
					}
				}
			case *ast.ValueSpec:
				for _, name := range node.Names {
					add(name.Name, "value "+name.Name)
				}
			default:
				return true
			}
			return false
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// typesOf lists the types of parameters or results, whose names a caller cannot depend on.
func typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, field := range list.List {
		all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
	}
	return strings.Join(all, ", ")
}

func pin(t *testing.T, declared map[string]string) {
	pages, _ := filepath.Glob("../docs/*.md")
	var shown, lines []string
	for _, page := range slices.DeleteFunc(pages, func(page string) bool { return strings.Contains(page, "architecture") }) {
		for _, code := range regexp.MustCompile("(?s)```go.*?```|`[^`\n]+`").FindAllString(read(t, page), -1) {
			shown = append(shown, regexp.MustCompile(`\w+`).FindAllString(code, -1)...)
		}
	}
	for line, name := range declared {
		if slices.Contains(shown, name) {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	if err := os.WriteFile(releasedAPI, []byte(strings.Join(lines, "")), 0o644); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
