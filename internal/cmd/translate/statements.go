package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

func (p *program) function(f *ast.FuncDecl) string {
	var parameters []string
	fields := f.Type.Params.List
	if f.Recv != nil {
		fields = slices.Concat(f.Recv.List, fields)
	}
	for _, field := range fields {
		for _, name := range field.Names {
			if name.Name == "_" {
				parameters = append(parameters, fmt.Sprintf("_%d: Any", len(parameters)))
			} else {
				parameters = append(parameters, name.Name+": Any")
			}
		}
	}
	return fmt.Sprintf("def %s(%s) -> Any:\n%s", pythonName(p.Defs[f.Name]), strings.Join(parameters, ", "), indent(p.statements(f.Body.List...)))
}

func indent(lines string) string {
	return "    " + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n    ") + "\n"
}

func (p *program) statements(list ...ast.Stmt) (lines string) {
	for i, s := range list {
		if p.branchesOnData(s) {
			return lines + "return " + p.choice(list[i:]) + "\n"
		}
		lines += p.statement(s)
	}
	return lines
}

func (p *program) statement(s ast.Stmt) (lines string) {
	switch s := s.(type) {
	case nil:
		return ""
	case *ast.BlockStmt:
		return p.statements(s.List...)
	case *ast.ReturnStmt:
		return "return " + p.list(s.Results) + "\n"
	case *ast.IncDecStmt:
		return fmt.Sprintf("%s %s= 1\n", p.expression(s.X), s.Tok.String()[:1])
	case *ast.AssignStmt:
		if operator := strings.TrimPrefix(s.Tok.String(), ":"); strings.Contains("= += -=", operator) {
			return p.list(s.Lhs) + " " + operator + " " + p.list(s.Rhs) + "\n"
		}
	case *ast.DeclStmt:
		if spec, ok := s.Decl.(*ast.GenDecl).Specs[0].(*ast.ValueSpec); ok && spec.Values == nil {
			for _, name := range spec.Names {
				lines += p.expression(name) + " = " + p.zero(name, p.TypeOf(name)) + "\n"
			}
			return lines
		}
	case *ast.IfStmt:
		lines = p.statement(s.Init) + "if " + p.expression(s.Cond) + ":\n" + indent(p.statement(s.Body))
		if s.Else != nil {
			lines += "else:\n" + indent(p.statements(s.Else))
		}
		return lines
	case *ast.ForStmt:
		return p.statement(s.Init) + p.loop(s)
	}
	return p.refuse(s, "this statement")
}

// loop translates a for statement without its init statement.
func (p *program) loop(s *ast.ForStmt) string {
	condition, body := p.expression(s.Cond), p.statement(s.Body)+p.statement(s.Post)
	if !p.dependsOnData(s.Cond) {
		return "while " + condition + ":\n" + indent(body)
	}
	// The loop's state is the variables that it assigns to, and that are declared before its body.
	var names []string
	for node := range ast.Preorder(s) {
		var targets []ast.Expr
		switch node := node.(type) {
		case *ast.AssignStmt:
			targets = node.Lhs
		case *ast.IncDecStmt:
			targets = []ast.Expr{node.X}
		}
		for _, target := range targets {
			if v := p.ObjectOf(target.(*ast.Ident)); v != nil && v.Pos() < s.Body.Pos() && !slices.Contains(names, v.Name()) {
				names = append(names, v.Name())
			}
		}
	}
	state := "(" + strings.Join(names, ", ") + ",)"
	local := func(name, body string) string {
		return "def " + name + "(state: Any) -> Any:\n" + indent(state+" = state\n"+body)
	}
	return local("unfinished", "return "+condition) + local("step", body+"return "+state) +
		state + " = lax.while_loop(unfinished, step, " + state + ")\n"
}

// branchesOnData reports whether a statement must become lax.cond. Every switch does. A branch on Any32 or Any64
// does not, since its condition translates to True.
func (p *program) branchesOnData(s ast.Stmt) bool {
	branch, isIf := s.(*ast.IfStmt)
	_, isSwitch := s.(*ast.SwitchStmt)
	return isSwitch || isIf && p.dependsOnData(branch.Cond) && p.expression(branch.Cond) != "True"
}

// choice turns a list of branches that each return, followed by a last return, into nested lax.cond.
func (p *program) choice(list []ast.Stmt) string {
	cond := func(condition ast.Expr, then, otherwise []ast.Stmt) string {
		return fmt.Sprintf("lax.cond(%s, lambda: %s, lambda: %s)", p.expression(condition), p.choice(then), p.choice(otherwise))
	}
	switch s := list[0].(type) {
	case *ast.ReturnStmt:
		if len(s.Results) > 1 {
			return "(" + p.list(s.Results) + ")"
		}
		return p.list(s.Results)
	case *ast.IfStmt:
		if s.Init == nil && s.Else == nil {
			return cond(s.Cond, s.Body.List, list[1:])
		}
	case *ast.SwitchStmt:
		if s.Init == nil && s.Tag == nil {
			return p.choice(append(slices.Clone(s.Body.List), list[1:]...))
		}
	case *ast.CaseClause:
		if len(s.List) == 1 {
			return cond(s.List[0], s.Body, list[1:])
		}
	}
	return p.refuse(list[0], "a branch on data that does more than return")
}

// dependsOnData reports whether an expression reads a float or a vector, which JAX traces.
func (p *program) dependsOnData(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		if name, ok := node.(*ast.Ident); ok {
			if v, ok := p.Uses[name].(*types.Var); ok && (isFloat(v.Type()) || isVector(v.Type())) {
				return true
			}
		}
	}
	return false
}
