package table

import (
	"fmt"
	"slices"
)

// A DType is the type of a buffer's numbers. It is encoded as in gophax.h.
type DType int32

type dtypeInfo struct {
	name        string
	size, align int
}

var dtypes = [...]dtypeInfo{
	Bool: {"bool", 1, 1},
	I8:   {"i8", 1, 1}, I16: {"i16", 2, 2}, I32: {"i32", 4, 4}, I64: {"i64", 8, 8},
	U8: {"u8", 1, 1}, U16: {"u16", 2, 2}, U32: {"u32", 4, 4}, U64: {"u64", 8, 8},
	F32: {"f32", 4, 4}, F64: {"f64", 8, 8}, C64: {"c64", 8, 4}, C128: {"c128", 16, 8},
}

// Size returns the bytes in one number, or 0 if t is no known type.
func (t DType) Size() int {
	if t < 0 || int(t) >= len(dtypes) {
		return 0
	}
	return dtypes[t].size
}

func (t DType) String() string {
	if t.Size() == 0 {
		return fmt.Sprintf("dtype %d", int32(t))
	}
	return dtypes[t].name
}

// dtypeNamed returns the type of that name, or 0.
func dtypeNamed(name string) DType {
	return DType(max(slices.IndexFunc(dtypes[:], func(d dtypeInfo) bool { return d.name == name }), 0))
}
