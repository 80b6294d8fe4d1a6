package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	"gophax/internal/cmd/internal/gen"
)

// A definition is a constant, with its name in capitals and its value as a literal that is valid in all the
// languages.
type definition struct{ name, value string }

// A source holds the declarations in one folder, under any build tag. The files are parsed rather than
// imported, because most of the names are unexported.
type source struct {
	folder string
	scope  *types.Scope
}

func read(folder string) source {
	var files []*ast.File
	for _, file := range gen.Sources(folder) {
		files = append(files, gen.Parse(file, nil))
	}
	// Any import but math fails. The errors are ignored: they affect only a constant that needs such a package.
	config := types.Config{Importer: onlyMath{}, IgnoreFuncBodies: true, Error: func(error) {}}
	checked, _ := config.Check(folder, gen.Positions, files, nil)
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

// constant returns the named constant. An integer is exact, and a float is rounded to float64.
func (s source) constant(name string) definition {
	if c, ok := s.lookup(name).(*types.Const); ok {
		switch c.Val().Kind() {
		case constant.Int:
			return definition{capitals(name), c.Val().ExactString()}
		case constant.Float:
			value, _ := constant.Float64Val(c.Val())
			return definition{capitals(name), fmt.Sprint(value)}
		}
	}
	log.Fatalf("%s.%s is not a number that its own package defines", s.folder, name)
	return definition{}
}

// enum returns the constants of a type, which must count from 0.
func (s source) enum(name string) (members []definition) {
	kind := s.lookup(name).Type()
	for _, member := range s.scope.Names() {
		if c, ok := s.lookup(member).(*types.Const); ok && c.Type() == kind {
			members = append(members, s.constant(member))
		}
	}
	// The values are text, so numerical order is by length first.
	slices.SortFunc(members, func(a, b definition) int {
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
func headerEnum(name string) (members []definition) {
	body := regexp.MustCompile(`typedef enum \{[^}]*\} ` + name + ";").Find(gen.Must(os.ReadFile("capi/gophax.h")))
	for _, m := range regexp.MustCompile(`GOPHAX_(\w+) = (\d+)`).FindAllStringSubmatch(string(body), -1) {
		members = append(members, definition{m[1], m[2]})
	}
	if members == nil {
		log.Fatalf("gophax.h has no enum %s", name)
	}
	return members
}

var wordEnd = regexp.MustCompile(`([a-z])([A-Z0-9])`)

// capitals turns maxTerms32 into MAX_TERMS_32.
func capitals(name string) string { return strings.ToUpper(wordEnd.ReplaceAllString(name, "${1}_$2")) }
