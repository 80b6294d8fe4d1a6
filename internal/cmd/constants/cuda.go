package main

import (
	"fmt"
	"go/types"
	"log"
	"strings"
)

func cuda() []byte {
	out := cudaFile{output{comment: "\n// %s\n", definition: "#define %s %s\n"}}
	fmt.Fprintf(&out, "// %s\n#pragma once\n\ntypedef long long i64;\n", notice)

	launcher := read("capi/cuda")
	out.numbers(launcher, "blockSize", "tileStride")
	out.structs(launcher, "operand", "arguments", "drawParams", "gradParams",
		"solveParams", "choleskyParams", "qrParams", "detParams", "eighParams", "svdParams", "takeParams")
	out.numbers(launcher, "maxMoves", "deskWords", "realsPerNode", "intsPerNode", "tileItems", "sortItems", "digitBits", "leastRun")
	out.enums(launcher, "task", "factors")
	out.structs(launcher, "lists", "raster", "searchParams", "pattern", "projection", "rekeying", "entries",
		"scanParams", "sortParams", "mergeParams", "listParams", "joinParams", "emitParams", "denseParams")
	out.numbers(read("gocore/graph/internal/storage"), "Tolerance")
	out.numbers(read("gocore/graph/internal/search"), "margin")
	out.enums(read("gocore/graph"), "Ties")
	out.enums(read("gocore/linalg/internal/batch"), "Structure", "Triangle")
	out.enums(read("gocore/sparse"), "Mode")

	gamma, threefry := read("gocore/gamma"), read("gocore/gamma/internal/threefry")
	out.enums(gamma, "Form")
	out.numbers(gamma, "maxAttempts", "cornerEnd", "nearZeroTerms32", "nearZeroTerms64",
		"belowTerms32", "belowTerms64", "cornerTerms32", "cornerTerms64", "aboveTerms64")
	out.numbers(threefry, "parity32", "parity64")
	for _, bits := range []int{32, 64} {
		fmt.Fprintf(&out, "#define ROTATIONS_%d {%s}\n", bits, strings.Join(rotations(threefry, bits), ", "))
	}
	out.numbers(read("internal/gammatab"), "LargeShape", "DigammaShift32", "DigammaShift64", "LogTailLimit")
	polynomials(&out.Buffer)
	return out.Bytes()
}

// rotations lists Threefry's rotation constants, two for each round.
func rotations(threefry source, bits int) (values []string) {
	for i := range 16 {
		values = append(values, threefry.constant(fmt.Sprintf("rot%d%c%d", bits, "AB"[i%2], i/2)).value)
	}
	return values
}

type cudaFile struct{ output }

func (out *cudaFile) enums(s source, names ...string) {
	for _, name := range names {
		fmt.Fprintf(out, "\n// %s\nnamespace %s {\nenum {\n", s.folder, typeName(name))
		for _, c := range s.enum(name) {
			fmt.Fprintf(out, "  %s = %s,\n", c.name, c.value)
		}
		out.WriteString("};\n}\n")
	}
}

func (out *cudaFile) structs(s source, names ...string) {
	for _, name := range names {
		fmt.Fprintf(out, "\nstruct %s {\n", typeName(name))
		for field := range s.lookup(name).Type().Underlying().(*types.Struct).Fields() {
			fmt.Fprintf(out, "  %s;\n", declare(strings.ToLower(capitals(field.Name())), field.Type()))
		}
		out.WriteString("};\n")
	}
}

func typeName(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

var pointees = map[string]string{"byte": "char", "int32": "int", "int": "i64", "float64": "double"}

// declare returns the C++ declaration of a field. It accepts only types made of 8-byte words, so that
// the two languages cannot disagree on an offset.
func declare(name string, t types.Type) string {
	switch t := t.(type) {
	case *types.Array:
		return declare(fmt.Sprintf("%s[%d]", name, t.Len()), t.Elem())
	case *types.Basic:
		if t.Kind() == types.Int {
			return "i64 " + name
		}
		if t.Kind() == types.Float64 {
			return "double " + name
		}
	case *types.Named:
		if _, ok := t.Underlying().(*types.Struct); ok {
			return typeName(t.Obj().Name()) + " " + name
		}
		if t.Obj().Name() == "pointer" && pointees[t.TypeArgs().At(0).String()] != "" {
			return pointees[t.TypeArgs().At(0).String()] + " *" + name
		}
	}
	log.Fatalf("the field %s has the type %s, which a kernel cannot take", name, t)
	return ""
}
