package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A named is a constant, with its name in capitals and its value as a literal that is valid in all the
// languages.
type named struct{ name, value string }

// A source is the declarations in one folder, under any build tag. They are read and not
// imported, since most are private.
type source struct {
	folder string
	scope  *types.Scope
}

func read(folder string) source {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, file := range must(filepath.Glob(folder + "/*.go")) {
		if !strings.HasSuffix(file, "_test.go") && !strings.HasPrefix(filepath.Base(file), "zz_generated") {
			files = append(files, must(parser.ParseFile(positions, file, nil, parser.SkipObjectResolution)))
		}
	}
	// The missing imports cause errors, which matter only to a constant that uses an import.
	config := types.Config{Importer: onlyMath{}, IgnoreFuncBodies: true, Error: func(error) {}}
	checked, _ := config.Check(folder, positions, files, nil)
	return source{folder, checked.Scope()}
}

type onlyMath struct{}

func (onlyMath) Import(path string) (*types.Package, error) {
	if path != "math" {
		return nil, errors.ErrUnsupported
	}
	return importer.Default().Import(path)
}

func (s source) lookup(name string) types.Object {
	object := s.scope.Lookup(name)
	if object == nil {
		log.Fatalf("%s does not declare %s", s.folder, name)
	}
	return object
}

// constant returns a whole number, or a fraction rounded to float64.
func (s source) constant(name string) named {
	if c, ok := s.lookup(name).(*types.Const); ok {
		switch c.Val().Kind() {
		case constant.Int:
			return named{capitals(name), c.Val().ExactString()}
		case constant.Float:
			value, _ := constant.Float64Val(c.Val())
			return named{capitals(name), fmt.Sprint(value)}
		}
	}
	log.Fatalf("%s.%s is not a number that its own package defines", s.folder, name)
	return named{}
}

// enum returns the constants of a type, which must count from 0.
func (s source) enum(name string) (members []named) {
	kind := s.lookup(name).Type()
	for _, member := range s.scope.Names() {
		if c, ok := s.lookup(member).(*types.Const); ok && c.Type() == kind {
			members = append(members, s.constant(member))
		}
	}
	slices.SortFunc(members, func(a, b named) int {
		return cmp.Or(cmp.Compare(len(a.value), len(b.value)), cmp.Compare(a.value, b.value))
	})
	for i, member := range members {
		if member.value != fmt.Sprint(i) {
			log.Fatalf("%s.%s has no constant for %d, or has two for one value", s.folder, name, i)
		}
	}
	return members
}

// headerEnum returns the members of an enum of gophax.h, without their prefix.
func headerEnum(name string) (members []named) {
	body := regexp.MustCompile(`typedef enum \{[^}]*\} ` + name + ";").Find(must(os.ReadFile("capi/gophax.h")))
	for _, m := range regexp.MustCompile(`GOPHAX_(\w+) = (\d+)`).FindAllStringSubmatch(string(body), -1) {
		members = append(members, named{m[1], m[2]})
	}
	if members == nil {
		log.Fatalf("gophax.h has no enum %s", name)
	}
	return members
}

var wordEnd = regexp.MustCompile(`([a-z])([A-Z0-9])`)

// capitals turns maxTerms32 into MAX_TERMS_32.
func capitals(name string) string { return strings.ToUpper(wordEnd.ReplaceAllString(name, "${1}_$2")) }
