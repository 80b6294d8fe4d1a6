// Package table holds the ops that C, Python and XLA call by name. It checks a
// call against the op's signature and flattens its batch, so that an entry has
// only to pass slices to gocore. docs/architecture.md shows how to add one.
package table

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Op declares an entry of the table.
type Op struct {
	Name string
	// Signature names the arguments and results, with their types and core axes:
	// "a:T(n,n) b:T(n,k) -> x:T(n,k) info:i32()".
	Signature string
	// Params names the static parameters: "lower:int limit:float shape:ints".
	Params  string
	Kernels Kernels
}

// A Kernel computes a flat batch.
type Kernel = func(*Call) error

// Types gives a signature's type variables their values, in order of appearance.
type Types [4]DType

// Kernels has a kernel for each combination of types that an op takes.
type Kernels map[Types]Kernel

// An Entry is a registered op, with its signature parsed.
type Entry struct {
	Op
	Operands   []Operand // the arguments, then the results
	NumArgs    int
	Variables  []string // the names of the type variables
	Axes       []string
	Parameters []Parameter

	operandNames, paramNames []string
	variants                 []variant // the contents of Kernels, as a slice, which is faster to search
}

type variant struct {
	types  Types
	kernel Kernel
}

// An Operand is an argument or a result in a signature.
type Operand struct {
	Name     string
	DType    DType // 0 if a variable gives it
	Variable int   // that variable's index in Entry.Variables
	Core     []Axis
}

// An Axis is a core axis of an operand.
type Axis struct {
	Index int // its index in Entry.Axes, or -1 if its size is fixed
	Size  int
}

// A Parameter is a static value. Its kind is "int", "float" or "ints".
type Parameter struct{ Name, Kind string }

var (
	entries = map[string]*Entry{}

	operandSyntax = regexp.MustCompile(`^(\w+):(\w+)\(((?:\w+(?:,\w+)*)?)\)$`)
	paramSyntax   = regexp.MustCompile(`^(\w+):(int|float|ints)$`)
)

// Register adds op to the table. It is called from init, and panics on a
// declaration that is malformed.
func Register(op Op) {
	e, err := parse(op)
	if err == nil && entries[op.Name] != nil {
		err = fmt.Errorf("it is registered twice")
	}
	if err != nil {
		panic(fmt.Sprintf("op %s: %v", op.Name, err))
	}
	entries[op.Name] = e
}

// Entries returns every op, in order of name.
func Entries() []*Entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
}

func parse(op Op) (*Entry, error) {
	args, results, _ := strings.Cut(op.Signature, "->")
	e := &Entry{Op: op, NumArgs: len(strings.Fields(args))}
	for _, word := range strings.Fields(args + " " + results) {
		if err := e.addOperand(word); err != nil {
			return nil, err
		}
	}
	for _, word := range strings.Fields(op.Params) {
		m := paramSyntax.FindStringSubmatch(word)
		if m == nil || slices.Contains(e.Axes, m[1]) {
			return nil, fmt.Errorf("parameter %q is malformed, or has the name of an axis", word)
		}
		e.Parameters = append(e.Parameters, Parameter{m[1], m[2]})
		e.paramNames = append(e.paramNames, m[1])
	}
	for _, types := range e.AllTypes() {
		e.variants = append(e.variants, variant{types, op.Kernels[types]})
	}
	if e.NumArgs == 0 || e.NumArgs == len(e.Operands) || len(e.Variables) > len(Types{}) {
		return nil, fmt.Errorf("%q needs an argument, a result and at most %d variables", op.Signature, len(Types{}))
	}
	return e, nil
}

func (e *Entry) addOperand(word string) error {
	m := operandSyntax.FindStringSubmatch(word)
	if m == nil || slices.Contains(e.operandNames, m[1]) {
		return fmt.Errorf("operand %q is malformed, or its name is taken", word)
	}
	o := Operand{Name: m[1], DType: dtypeNamed(m[2])}
	if o.DType == 0 {
		if len(m[2]) > 1 {
			return fmt.Errorf("operand %q has an unknown type", word)
		}
		o.Variable = intern(&e.Variables, m[2])
	}
	for name := range strings.FieldsFuncSeq(m[3], func(r rune) bool { return r == ',' }) {
		if size, err := strconv.Atoi(name); err == nil {
			o.Core = append(o.Core, Axis{Index: -1, Size: size})
		} else {
			o.Core = append(o.Core, Axis{Index: intern(&e.Axes, name)})
		}
	}
	e.Operands, e.operandNames = append(e.Operands, o), append(e.operandNames, o.Name)
	return nil
}

// intern returns the index of name in *names, to which it is added if it is new.
func intern(names *[]string, name string) int {
	if !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	return slices.Index(*names, name)
}
