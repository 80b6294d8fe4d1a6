package main

import (
	"flag"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

var roots = flag.String("roots", "", "with -scalar, copy only what these comma-separated functions need")

// reachable returns the named declarations and all that they refer to, directly or not, in source order.
// A method is reachable if its receiver's type is, and some reachable code selects its name.
func reachable(decls []decl, names []string) []decl {
	used := map[string]bool{}
	for _, name := range names {
		used[name] = true
	}
	needed := func(d decl) bool {
		if f, ok := d.node.(*ast.FuncDecl); ok && f.Recv != nil {
			return used[strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")] && used["."+f.Name.Name]
		}
		return slices.ContainsFunc(d.names(), func(name string) bool { return used[name] })
	}
	for known := 0; known < len(used); {
		known = len(used)
		for _, d := range decls {
			if !needed(d) {
				continue
			}
			ast.Inspect(d.node, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.SelectorExpr:
					used["."+node.Sel.Name] = true
				case *ast.Ident:
					used[node.Name] = true
				}
				return true
			})
		}
	}
	return slices.DeleteFunc(decls, func(d decl) bool { return !needed(d) })
}
