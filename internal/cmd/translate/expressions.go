package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
)

// primitives gives the Python for each function that XLA has an operation for, and for the methods of
// package simd. $0, $1 and $2 are the arguments, counting a receiver as the first. # stands for 32 or
// 64, both in a name and in its Python.
var primitives = map[string]string{
	"Add": "$0 + $1", "Sub": "$0 - $1", "Mul": "$0 * $1", "Div": "$0 / $1", "MulAdd": "$0 * $1 + $2", "Neg": "-$0",
	"Abs": "abs($0)", "Sqrt": "lax.sqrt($0)", "Min": "lax.min($0, $1)", "Max": "lax.max($0, $1)",
	"Less": "$0 < $1", "LessEqual": "$0 <= $1", "Greater": "$0 > $1", "GreaterEqual": "$0 >= $1", "Equal": "$0 == $1",
	"NotEqual": "$0 != $1", "And": "$0 & $1", "Or": "$0 | $1", "Xor": "$0 ^ $1", "ShiftAllRight": "$0 >> $1",
	"RotateAllLeft": "$0 << $1 | $0 >> 8 * $0.dtype.itemsize - $1",
	"IfElse":        "jnp.where($1, $0, $2)", "Masked": "jnp.where($1, $0, 0)",
	"ToBits": `$0.view(f"u{$0.dtype.itemsize}")`, "BitsToInt#": "$0.view(jnp.int#)", "BitsToFloat#": "$0.view(jnp.float#)",
	"ConvertToFloat#": "$0.astype(jnp.float#)", "BroadcastFloat#s": "jnp.float#($0)", "BroadcastUint#s": "jnp.uint#($0)",

	// Package math, and builtins.
	"Inf": "$0 * jnp.inf", "NaN": "jnp.nan", "Pow": "jnp.power($0, $1)", "len": "len($0)",
	"min": "jnp.minimum($0, $1)", "max": "jnp.maximum($0, $1)",

	// Package vmath. XLA's log1p is off by 100 units in the last place near −0.4, so LogNear avoids it there.
	"Exp#": "lax.exp($0)", "ExpBoth#": "lax.exp($0), lax.expm1($0)", "Sin#": "lax.sin($0)",
	"Log#": "lax.log($0)", "LogNormal#": "lax.log($0)", "LogAny#": "lax.log($0)", "LogRatio#": "lax.log($0 / ($1))",
	"LogNear#": "lax.select(abs($0 - 1) < 0.25, lax.log1p($1), lax.log($0))",

	// Conversions between a scalar and a vector that holds it in every lane.
	"splat#": "jnp.float#($0)", "integer#": "jnp.float#($0)", "tag#": "jnp.float#($0)", "firstLane#": "$0", "holds#": "$0", "anyLane": "$0 != 0",

	// A branch on Any only skips work that no lane needs, so XLA always takes it.
	"Any#": "True",

	"fusedMulAdd": "fma($0, $1, $2)",
}

var (
	width       = regexp.MustCompile(`32|64`)
	placeholder = regexp.MustCompile(`\$\d[,)]?`)
	innermost   = regexp.MustCompile(`\([^()]*\)`)
)

func (p *program) expression(e ast.Expr) string {
	if value := p.Types[e].Value; value != nil {
		return literal(value, p.TypeOf(e))
	}
	switch e := e.(type) {
	case *ast.Ident:
		return p.name(e)
	case *ast.ParenExpr:
		return p.expression(e.X)
	case *ast.SelectorExpr:
		if field, ok := p.Uses[e.Sel].(*types.Var); ok && field.IsField() {
			if onlyField(p.TypeOf(e.X)) != nil {
				return p.expression(e.X)
			}
			return p.operand(e.X) + "." + e.Sel.Name
		}
		return p.name(e.Sel)
	case *ast.IndexExpr:
		return p.operand(e.X) + "[" + p.expression(e.Index) + "]"
	case *ast.SliceExpr:
		if e.Low == nil {
			return p.operand(e.X) + "[:" + p.expression(e.High) + "]"
		}
	case *ast.UnaryExpr:
		if e.Op == token.SUB {
			return "-" + p.operand(e.X)
		}
	case *ast.BinaryExpr:
		// Division of integers is refused, because Python's / would give a float.
		if e.Op != token.QUO || isFloat(p.TypeOf(e)) {
			operator := strings.NewReplacer("&&", "&", "||", "|", "&^", "& ~").Replace(e.Op.String())
			return p.operand(e.X) + " " + operator + " " + p.operand(e.Y)
		}
	case *ast.CallExpr:
		return p.call(e)
	case *ast.CompositeLit:
		return p.composite(e)
	}
	return p.refuse(e, "this expression")
}

// operand translates an expression, and puts it in parentheses if it has an operator at its top level.
func (p *program) operand(e ast.Expr) string {
	text := p.expression(e)
	outside := text
	for innermost.MatchString(outside) {
		outside = innermost.ReplaceAllString(outside, "")
	}
	if strings.ContainsAny(outside, " -") {
		return "(" + text + ")"
	}
	return text
}

func (p *program) list(expressions []ast.Expr) string {
	var texts []string
	for _, e := range expressions {
		texts = append(texts, p.expression(e))
	}
	return strings.Join(texts, ", ")
}

func (p *program) name(name *ast.Ident) string {
	// Python has one scope for a whole function, so a shadowing variable would overwrite the outer one.
	if local := p.Defs[name]; local != nil && local.Parent() != nil {
		if _, outer := local.Parent().Parent().LookupParent(name.Name, name.Pos()); outer != nil {
			p.refuse(name, "a variable that shadows another name")
		}
	}
	if name.Name == "_" {
		return "_"
	}
	p.define(p.Uses[name])
	return pythonName(p.ObjectOf(name))
}

// pythonName returns the Go name, or Type_method for a method.
func pythonName(object types.Object) string {
	if f, ok := object.(*types.Func); ok && f.Signature().Recv() != nil {
		return f.Signature().Recv().Type().(*types.Named).Obj().Name() + "_" + f.Name()
	}
	return object.Name()
}

func (p *program) call(e *ast.CallExpr) string {
	if p.Types[e.Fun].IsType() { // a conversion is dropped, since the broadcast around it sets the type
		return p.expression(e.Args[0])
	}
	name, arguments := types.ExprString(e.Fun), e.Args
	if selector, ok := e.Fun.(*ast.SelectorExpr); ok {
		if name = selector.Sel.Name; p.Types[selector.X].IsValue() {
			arguments = append([]ast.Expr{selector.X}, arguments...)
		}
	}
	template, ok := primitives[width.ReplaceAllString(name, "#")]
	if !ok && len(arguments) > len(e.Args) && isVector(p.TypeOf(arguments[0])) {
		p.refuse(e, "the method "+name)
	}
	if !ok {
		return p.expression(e.Fun) + "(" + p.list(arguments) + ")"
	}
	template = strings.ReplaceAll(template, "#", width.FindString(name))
	return placeholder.ReplaceAllStringFunc(template, func(place string) string {
		if len(place) > 2 { // followed by "," or ")", so taken for a whole argument that needs no parentheses
			return p.expression(arguments[place[1]-'0']) + place[2:]
		}
		return p.operand(arguments[place[1]-'0'])
	})
}

// composite translates an array or slice literal to a tuple, and a keyed struct literal to a namespace.
func (p *program) composite(e *ast.CompositeLit) string {
	var items []string
	switch t := p.TypeOf(e).Underlying().(type) {
	case *types.Slice:
		return "(" + p.list(e.Elts) + ",)"
	case *types.Array:
		for range t.Len() {
			items = append(items, p.zero(e, t.Elem()))
		}
		for i, item := range e.Elts {
			if pair, ok := item.(*ast.KeyValueExpr); ok {
				i, _ = strconv.Atoi(p.expression(pair.Key))
				item = pair.Value
			}
			items[i] = p.expression(item)
		}
		return "(" + strings.Join(items, ", ") + ",)"
	}
	if e.Elts == nil {
		return p.zero(e, p.TypeOf(e))
	}
	for _, item := range e.Elts {
		pair, named := item.(*ast.KeyValueExpr)
		if named {
			item = pair.Value
		}
		if onlyField(p.TypeOf(e)) != nil {
			return p.expression(item)
		}
		if !named {
			return p.refuse(e, "a struct literal without keys")
		}
		items = append(items, fmt.Sprintf("%s=%s", pair.Key, p.expression(item)))
	}
	return "SimpleNamespace(" + strings.Join(items, ", ") + ")"
}

// zero returns the zero value of a number or a vector.
func (p *program) zero(at ast.Node, t types.Type) string {
	if vector, ok := strings.CutPrefix(t.String(), "simd."); ok {
		return "jnp." + strings.ToLower(strings.TrimSuffix(vector, "s")) + "(0)"
	}
	if field := onlyField(t); field != nil {
		return p.zero(at, field)
	}
	if _, ok := t.Underlying().(*types.Basic); !ok {
		p.refuse(at, "the zero value of "+t.String())
	}
	return literal(constant.MakeInt64(0), t)
}

func literal(value constant.Value, t types.Type) string {
	if !isFloat(t) {
		return value.ExactString()
	}
	number, _ := constant.Float64Val(value)
	text := fmt.Sprint(number)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

// onlyField returns the type of a struct's only field, or nil.
func onlyField(t types.Type) types.Type {
	if s, ok := t.Underlying().(*types.Struct); ok && s.NumFields() == 1 {
		return s.Field(0).Type()
	}
	return nil
}

func isVector(t types.Type) bool { return strings.HasPrefix(t.String(), "simd.") }

func isFloat(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsFloat != 0
}
