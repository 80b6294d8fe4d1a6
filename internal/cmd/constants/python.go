package main

import (
	"fmt"
	"strings"
)

func python() []byte {
	out := pythonFile{output{comment: "\n# %s\n", definition: "%s: Final = %s\n"}}
	fmt.Fprintf(&out, "# %s\n", notice)
	out.WriteString("\"\"\"What Python shares with Go and C, where each is documented.\"\"\"\n\nfrom typing import Final, Literal\n")

	graph := read("gocore/graph")
	out.numbers(read("internal/parallel"), "MaxThreads")
	out.numbers(read("gocore/linalg/internal/packed"), "MaxOrder", "MaxPacked", "MaxBlocked", "MaxHeight", "MaxEntries",
		"MaxBlockedHeight", "MaxRowwise", "LeastBatch")
	out.numbers(graph, "maxGraphSize")
	out.numbers(read("capi/cuda"), "leastCapability", "leastDriver")
	out.choices(graph, "Ties")
	out.choices(read("gocore/sparse"), "Mode")

	out.WriteString("\n# gophax_dtype\nDTYPE_NAMES = {\n")
	kinds := strings.NewReplacer("BOOL", "bool", "I", "int", "U", "uint", "F", "float", "C", "complex")
	for _, c := range headerEnum("gophax_dtype") {
		fmt.Fprintf(&out, "    %s: %q,\n", c.value, kinds.Replace(c.name))
	}
	out.WriteString("}\n")

	out.class("Status", "gophax_status", headerEnum("gophax_status"))
	out.enums(read("capi/cuda"), "Coverage")
	out.enums(read("gocore/gamma"), "Form")
	out.enums(read("gocore/linalg/internal/batch"), "Structure", "Triangle")
	out.enums(read("internal/frontal"), "Outcome")
	return out.Bytes()
}

type pythonFile struct{ output }

// choices writes an enum whose members users give as strings. A member's position in the list is its
// value.
func (out *pythonFile) choices(s source, name string) {
	var words []string
	for _, c := range s.enum(name) {
		words = append(words, fmt.Sprintf("%q", strings.ToLower(c.name)))
	}
	fmt.Fprintf(out, "\n# %s\n%s = Literal[%s]\n%s_NAMES = (%[3]s)\n", s.folder, name, strings.Join(words, ", "), capitals(name))
}

func (out *pythonFile) enums(s source, names ...string) {
	for _, name := range names {
		out.class(name, s.folder, s.enum(name))
	}
}

// class writes an enum as a class of ordinary ints, which hash faster than the members of an IntEnum.
func (out *pythonFile) class(name, origin string, members []definition) {
	fmt.Fprintf(out, "\n\nclass %s:  # %s\n", name, origin)
	for _, c := range members {
		fmt.Fprintf(out, "    %s: Final = %s\n", c.name, c.value)
	}
}
