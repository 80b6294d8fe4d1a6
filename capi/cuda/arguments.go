//go:build cuda

package cuda

import "unsafe"

// The constants and structs that the launchers share with the kernels. Command constants generates
// their C++ forms, in kernels/zz_generated.cuh. A flag is an int, and "wide" in its name means 64-bit.

const (
	maxAxes, maxOperands, maxWords = 6, 10, 96
	maxRank                        = 8 // of a sparse array

	blockSize = 128
	// tileStride is the length of a row of the shared memory in which group.cuh transposes matrices. It
	// is odd, so that neither rows nor columns have bank conflicts.
	tileStride = blockSize + 1
)

// The oldest GPU that the kernels run on: ten times its compute capability, and the version of its
// driver as cuDriverGetVersion gives it.
const leastCapability, leastDriver = 75, 12010

// A pointer is an address on the device.
type pointer[T any] uintptr

func (p pointer[T]) plus(n int) pointer[T] { return p + pointer[T](n*sizeOf[T]()) }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// arguments is the one argument of every kernel.
type arguments struct {
	count, axes int // of the batch
	sizes       [maxAxes]int
	operands    [maxOperands]operand
	words       [maxWords]int // one of the structs of parameters below
}

type operand struct {
	data    pointer[byte]
	strides [maxAxes]int // in bytes; 0 where it is broadcast
}

func wordsOf[Params any](p Params) []int {
	return unsafe.Slice((*int)(unsafe.Pointer(&p)), unsafe.Sizeof(p)/8)
}

type (
	drawParams struct{ keyWords, stream, form int }
	gradParams struct{ form int }

	// The k columns of the right-hand side are cut into panels, each of at most width columns.
	solveParams    struct{ n, k, width, panels, structure, transpose int }
	choleskyParams struct{ n, triangle, upper int }
	qrParams       struct{ m, n, qColumns, rRows int }

	detParams  struct{ n, logarithmic, cofactors int }
	eighParams struct{ n, triangle, vectors int }
	// The field order is 0 for an SVD. For a polar decomposition U P, or P U if left is set, it is P's size.
	svdParams struct{ m, n, uColumns, vRows, order, left int }

	takeParams struct {
		nse, block, slices, mode, axis, rank, compressed, buckets int

		fault     pointer[int32] // starts as -1, and becomes 0 if an index or indptr is wrong
		heads     pointer[int32] // for each batch element and bucket, its first slice
		next      pointer[int32] // for each batch element and slice, the next in its bucket
		positions pointer[int]   // for each batch element and slice, its index after wrapping or clipping
		shape     [maxRank]int
	}
)

// Searches of graphs.

const (
	maxMoves = 26
	// The scratch of a team of threads: its shared state (Desk in team.cuh), and the arrays of search.cuh.
	deskWords, realsPerNode, intsPerNode = 32, 3, 9
)

type task int

const (
	findDistances task = iota
	findJVP
	findVJP
)

type (
	// lists holds adjacency lists: for each node, first the edges whose tail it is, and then those
	// whose head it is. In an undirected graph, the first list holds both.
	lists struct {
		graphs, undirected, wide int

		sizes, ends pointer[int32] // for each graph and list: its length, and where in entries it ends
		entries     pointer[int32] // for each graph, indices into its flattened array of edges
		used        pointer[int32] // for each graph, how much of entries has been given to lists
	}

	raster struct {
		shape                            [3]int
		axes, moves, perStep, cutCorners int
		steps                            [maxMoves]int     // a byte for each axis: the step along it, plus 2
		shares                           [maxMoves]float64 // the length of a move within each cell that it touches
	}

	searchParams struct {
		task, nodes, weights, sources, targets, rows, columns int // a task, then counts; rows and columns are of the distances
		everywhere, nearest, paired, ties, marked, trailed    int // the op's parameters, and whether it has a mask and a trail
		wideReals, widePlaces                                 int
		teams, blocks                                         int // the number of teams, and of blocks in each
		rounds, patience                                      int // the most searches that a team does, and the most phases that it may take over them all

		fault pointer[int32] // becomes 1 if the host must take the call
		desks pointer[int]   // this and the next two have a part for each team
		reals pointer[float64]
		ints  pointer[int32]
		sums  pointer[float64] // for each batch element and weight, its gradient

		lists  lists
		raster raster
	}
)

// Sparse arrays. An entry's key is its flat index in a dense array whose first axis is the batch.

const (
	tileItems = 8  // the items that one thread takes in a scan
	sortItems = 32 // the keys that one thread takes in a pass of the radix sort
	digitBits = 8  // the bits that one pass orders
	leastRun  = 4  // the length of a run of entries in dense.cu is a multiple of this
)

// factors says which two of three arrays a [join] multiplies: its left and right operands, and a mask,
// which is C in [matmulPartial]. The result has the keys of the third.
type factors int

const (
	rightAndMask factors = iota
	leftAndMask
	leftAndRight
)

type (
	// A pattern describes a sparse operand. The field indices is the position of its index array
	// among the operands, and its indptr is the next operand.
	pattern struct {
		indices, nse, rank, compressed, wide int
		shape                                [maxRank]int
	}

	// A projection maps an entry to the flat index Σ coordinate × stride, which is below size.
	projection struct {
		strides [maxRank]int
		size    int
	}

	// A rekeying splits a key into a batch element and coordinates of these sizes, and combines
	// them with new strides.
	rekeying struct {
		rank, perElement int
		sizes, strides   [maxRank]int
	}

	// entries is a list of keys, each with a block of values. A key that is not below the field
	// padding marks an unused slot.
	entries struct {
		n, padding, block, valueBytes int
		keys                          pointer[int]
		values                        pointer[byte]
	}

	scanParams struct {
		n               int
		numbers, totals pointer[int]
	}

	sortParams struct {
		n, shift, tiles                      int
		keys, origins, nextKeys, nextOrigins pointer[int]
		starts                               pointer[int] // for each digit and tile
		unsorted                             pointer[int32]
	}

	mergeParams struct {
		from, to       entries
		origins, slots pointer[int] // for each key: the place of its values, and its place in to
		longestRun     int          // the most equal keys that one thread may add up
	}

	// listParams serves to list the entries of a pattern, to look them up, and to check its indptr.
	listParams struct {
		pattern    pattern
		projection projection
		list       entries
		elements   int // how many batch elements the list has: 1 or all
		data       int // the operand of the values, or -1
		dense      int // the operand to look in, or -1 for the list
		fault      pointer[int32]
	}

	joinParams struct {
		left, right, mask, products entries
		// An entry on the left matches span consecutive keys on the right. toRight gives the first.
		toRight, leftToResult, rightToResult rekeying
		span, factors                        int
		firsts, starts                       pointer[int] // by left entry: its first match, and its first product
	}

	// Among the operands, the result's data comes just before its pattern, and its count just after.
	emitParams struct {
		pattern pattern
		list    entries
		size    int          // the dense size of one batch element
		starts  pointer[int] // for each batch element and one more, its first entry in the list
		fault   pointer[int32]
	}

	// data, y and x are positions among the operands, and an x of -1 stands for an array of ones.
	// toY and toX give an entry's rows in y and x. 2^groupLog threads share each run of entries.
	denseParams struct {
		pattern                pattern
		toY, toX               projection
		data, y, x             int
		columns, groupLog, run int
	}
)
