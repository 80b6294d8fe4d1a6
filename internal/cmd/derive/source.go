package main

import (
	"go/ast"
	"go/build"
	"go/token"
	"os"
	"strings"

	"gophax/internal/cmd/internal/gen"
)

// A tag is the set of builds that a file is part of. Its suffix goes into the generated file's name. Go limits a
// file whose name ends in _amd64 to that architecture, so the constraint need not.
type tag struct{ suffix, constraint string }

var (
	always           = tag{}
	withVectors      = tag{"_vector", "go1.27 && goexperiment.simd"}
	withAMD64Vectors = tag{"_vector_amd64", "go1.27 && goexperiment.simd"}
	withoutVectors   = tag{"_scalar", "!(go1.27 && goexperiment.simd)"}
)

// tagOf returns a file's tag. It reports false unless the tag is one of the first three above.
// Nothing is derived from any other file.
func tagOf(file string) (tag, bool) {
	in := func(arch string, tags ...string) bool {
		context := build.Context{GOOS: "linux", GOARCH: arch, BuildTags: tags}
		match, _ := context.MatchFile(".", file)
		return match
	}
	t, known := map[[3]bool]tag{
		{true, true, true}: always, {false, true, true}: withVectors, {false, true, false}: withAMD64Vectors,
	}[[3]bool{in("amd64"), in("amd64", "go1.27", "goexperiment.simd"), in("arm64", "go1.27", "goexperiment.simd")}]
	return t, known
}

// A source is the hand-written files of a package.
type source struct {
	imports []string
	decls   []decl
}

func read() *source {
	var p source
	for _, file := range gen.Sources(".") {
		t, known := tagOf(file)
		if !known {
			continue
		}
		text := gen.Must(os.ReadFile(file))
		tree := gen.Parse(file, text)
		for _, spec := range tree.Imports {
			p.imports = append(p.imports, strings.Trim(spec.Path.Value, `"`))
		}
		for _, node := range tree.Decls {
			if d, ok := node.(*ast.GenDecl); !ok || d.Tok != token.IMPORT {
				p.decls = append(p.decls, decl{node, string(text[node.Pos()-tree.FileStart : node.End()-tree.FileStart]), file, t})
			}
		}
	}
	return &p
}

// A decl is a top-level declaration.
type decl struct {
	node ast.Decl
	text string
	file string
	tag  tag
}

func parseDecl(text, file string, t tag) decl {
	return decl{gen.Parse(file, "package p;"+text).Decls[0], text, file, t}
}

// offset returns where a position is in d.text.
func (d decl) offset(at token.Pos) int { return int(at - d.node.Pos()) }

// names lists what d adds to the package's scope.
func (d decl) names() (names []string) {
	if f, ok := d.node.(*ast.FuncDecl); ok {
		if f.Recv != nil || f.Name.Name == "init" {
			return nil
		}
		return []string{f.Name.Name}
	}
	for _, spec := range d.node.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
}

// eachName visits, in order, the identifiers that may stand for a top-level declaration: x with
// no qualifier, and the y of x.y. It skips the keys of composite literals, and the declared names of struct fields
// and methods.
func (d decl) eachName(visit func(qualifier string, name *ast.Ident)) {
	qualifiers := map[ast.Node]string{}
	const member = "."
	ast.Inspect(d.node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil {
				qualifiers[node.Name] = member
			}
		case *ast.StructType:
			for _, field := range node.Fields.List {
				for _, name := range field.Names {
					qualifiers[name] = member
				}
			}
		case *ast.KeyValueExpr:
			qualifiers[node.Key] = member
		case *ast.SelectorExpr:
			qualifiers[node.Sel] = member
			if x, ok := node.X.(*ast.Ident); ok {
				qualifiers[node.Sel] = x.Name
			}
		case *ast.Ident:
			if qualifiers[node] != member {
				visit(qualifiers[node], node)
			}
		}
		return true
	})
}
