package hierarchy

import "gophax/internal/vec"

// With AVX-512, the two hottest loops are assembly, which gives the same bits as the Go forms in about half the
// time. Go's compiler neither broadcasts from memory nor merges under a mask.
func init() {
	if vec.AVX512() {
		relaxTwo, findTight = relaxTwo512, findTight512
	}
}

//go:noescape
func relaxTwo512(labels *Label, first, second int32, tails []int32, toFirst, toSecond, link *float64)

//go:noescape
func findTight512(codes, flow, farthest, spare *Label, limit *float64, labels *Label, head int32, tails []int32, lengths *float64) LaneSet
