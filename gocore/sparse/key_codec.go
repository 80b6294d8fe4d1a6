package sparse

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// keyBits is the most bits that a key may have.
const keyBits = 62

// A keyAxes lists the axes of a pattern that make a key, from the most significant to the least.
type keyAxes struct {
	pattern decoder
	axes    []int
}

func allAxesOf(p decoder) keyAxes { return keyAxes{p, firstAxes(len(p.sizes()))} }

// A codec turns an entry's coordinates on some axes into one key. Keys are ordered as the coordinates
// are.
//
// If the coordinates have few enough bits, the key is those bits packed side by side. If not, the codec
// is ranked: the key is the coordinates' rank among those that occur. So the cost does not depend on
// the shape.
type codec struct {
	fields []field
	ranked bool
	count  int // keys are below this

	// A ranked codec keeps the views that it was made from, and the keys of all their entries, one view after another.
	views []keyAxes
	keys  []int
}

// A field recovers one coordinate from a key.
type field struct {
	shift, mask int
	table       []int // from a rank to the coordinate, if the codec is ranked
}

func (f field) of(key int) int {
	c := key >> (f.shift & 63) & f.mask
	if f.table != nil {
		return f.table[c]
	}
	return c
}

// tableBits returns the most bits that a key may have if it indexes a table, so that the table is not
// much longer than n.
func tableBits(n int) int { return min(keylist.BitsFor(n)+2, keyBits/2) }

// newCodec returns a codec for the entries of all the views, whose key axes must have the same sizes. Keys
// are ranks if the coordinates need more than maxBits.
func newCodec(ctx context.Context, mem *scratch.Arena, maxBits int, views ...keyAxes) (*codec, error) {
	c, fits := packedCodec(maxBits, views[0])
	if !fits {
		return c, c.rank(ctx, mem, views)
	}
	return c, nil
}

// packedCodec returns a codec that is not ranked, and whether the coordinates fit in maxBits, as they must for that.
func packedCodec(maxBits int, v keyAxes) (c *codec, fits bool) {
	c = &codec{fields: make([]field, len(v.axes)), count: 1}
	shape, shift := v.pattern.sizes(), 0
	for i, axis := range slices.Backward(v.axes) {
		bits := keylist.BitsFor(shape[axis])
		if shift+bits > maxBits {
			return c, false
		}
		c.fields[i] = field{shift: shift, mask: 1<<bits - 1}
		c.count = max(shape[axis], 1) << shift
		shift += bits
	}
	return c, true
}

// rank fills the tables with the distinct coordinates of views, in order.
func (c *codec) rank(ctx context.Context, mem *scratch.Arena, views []keyAxes) (err error) {
	var temp scratch.Arena
	defer temp.Release(&err)
	n := 0
	for _, v := range views {
		n += v.pattern.NSE()
	}
	columns := make([][]int, len(c.fields))
	for i := range columns {
		columns[i] = scratch.Make[int](&temp, n)
		rest := columns[i]
		for _, v := range views {
			project(v.pattern, v.axes[i]).decode(rest[:v.pattern.NSE()], 0)
			rest = rest[v.pattern.NSE():]
		}
	}
	// A stable sort by each axis, from the least significant up.
	from, to := keylist.NewOrdering(&temp, n), keylist.NewOrdering(&temp, n)
	for i := range from.Order {
		from.Order[i] = i
	}
	for i := len(columns) - 1; i >= 0; i-- {
		for j, entry := range from.Order {
			from.Keys[j] = columns[i][entry]
		}
		if len(from.Keys) == 0 || from.Keys[0] != padding && slices.IsSorted(from.Keys) {
			continue
		}
		if to, err = keylist.RadixSort(ctx, to, from); err != nil {
			return err
		}
		from, to = to, from
	}
	c.ranked, c.count, c.views, c.keys = true, 0, slices.Clone(views), scratch.Make[int](mem, n)
	repeat(c.keys, []int{padding})
	for i := range c.fields {
		c.fields[i] = field{table: scratch.Make[int](mem, len(from.Order))}
	}
	for _, entry := range from.Order {
		if c.count == 0 || c.compare(c.count-1, columns, entry) != 0 {
			for i, f := range c.fields {
				f.table[c.count] = columns[i][entry]
			}
			c.count++
		}
		c.keys[entry] = c.count - 1
	}
	for i := range c.fields {
		c.fields[i].mask = 1<<keylist.BitsFor(c.count) - 1
	}
	return nil
}

// compare compares the coordinates that have a given rank with those of an entry.
func (c *codec) compare(rank int, columns [][]int, entry int) int {
	for i, f := range c.fields {
		if order := cmp.Compare(f.table[rank], columns[i][entry]); order != 0 {
			return order
		}
	}
	return 0
}

// encoder returns a function of (keys, lo) that sets keys[i] to the key of entry lo+i of v, for at most
// blockSize entries. Coordinates that a ranked codec has not seen are padding.
func (c *codec) encoder(mem *scratch.Arena, v keyAxes) blockBody {
	if !c.ranked {
		packed := projection{pattern: v.pattern, strides: make([]int, len(v.pattern.sizes()))}
		for i, axis := range v.axes {
			packed.strides[axis] = 1 << c.fields[i].shift
		}
		return packed.decode
	}
	known := c.keys
	for _, seen := range c.views {
		if seen.pattern == v.pattern && slices.Equal(seen.axes, v.axes) {
			return func(keys []int, lo int) { copy(keys, known[lo:]) }
		}
		known = known[seen.pattern.NSE():]
	}
	axes, columns := make([]projection, len(v.axes)), make([][]int, len(v.axes))
	for i, axis := range v.axes {
		axes[i] = project(v.pattern, axis)
		columns[i] = axes[i].buffer(mem)
	}
	return func(keys []int, lo int) {
		for i, axis := range axes {
			axis.decode(columns[i][:len(keys)], lo)
		}
		for i := range keys {
			rank, found := sort.Find(c.count, func(rank int) int { return -c.compare(rank, columns, i) })
			if keys[i] = rank; !found {
				keys[i] = padding
			}
		}
	}
}

// keyed holds the key of each entry, in stored order.
type keyed struct {
	keys   []int
	sorted bool // the keys ascend, and any padding is at the end
	unique bool // they do so strictly
}

func (c *codec) encode(ctx context.Context, mem *scratch.Arena, v keyAxes) (keyed, error) {
	keys := scratch.Make[int](mem, v.pattern.NSE())
	var disorder atomic.Int32
	err := parallel.ForWith(ctx, len(keys), chunkSize, func(mem *scratch.Arena) parallel.Body {
		encode := c.encoder(mem, v)
		return func(lo, hi int) error {
			var found int32
			for at := lo; at < hi; at += blockSize {
				end := min(at+blockSize, hi)
				encode(keys[at:end], at)
				found |= disorderOf(keys[max(at-1, lo):end])
			}
			disorder.Or(found)
			return nil
		}
	})
	for at := chunkSize; at < len(keys); at += chunkSize {
		disorder.Or(disorderOf(keys[at-1 : at+1]))
	}
	return keyed{keys, disorder.Load()&descends == 0, disorder.Load() == 0}, err
}

// The ways in which keys can fail to ascend.
const (
	descends = 1 << iota
	repeats
)

// disorderOf returns descends if some key is below the one before, or else repeats if two are equal, or
// else 0. Padding at the end is in order.
func disorderOf(keys []int) (found int32) {
	done, repeated := keylist.AscendingVector(keys)
	keys, found = keys[done:], repeats*int32(vec.OneIf(repeated))
	for i := 1; i < len(keys); i++ {
		// Unsigned, so that padding is the largest key.
		before, key := uint(keys[i-1]), uint(keys[i])
		if key < before {
			return descends
		}
		found |= repeats * int32(vec.OneIf(key == before)&vec.OneIf(keys[i] != padding))
	}
	return found
}

// sortByKey returns a codec for v, and the entries of v by ascending key.
func sortByKey(ctx context.Context, mem *scratch.Arena, v keyAxes) (*codec, keylist.Ordering, error) {
	c, err := newCodec(ctx, mem, keyBits, v)
	if err != nil {
		return nil, keylist.Ordering{}, err
	}
	o, err := c.order(ctx, mem, v)
	return c, o, err
}

// order returns the entries of v by ascending key, without those whose key is padding.
func (c *codec) order(ctx context.Context, mem *scratch.Arena, v keyAxes) (keylist.Ordering, error) {
	if m := v.pattern.shared(); m != nil && !c.ranked {
		// Packed keys depend on the shape alone, so the cached order has the same keys as c.
		s, err := m.sortedBy(ctx, v.axes)
		return s.Ordering, err
	}
	k, err := c.encode(ctx, mem, v)
	if err != nil {
		return keylist.Ordering{}, err
	}
	if k.sorted {
		n := sort.Search(len(k.keys), func(i int) bool { return k.keys[i] == padding })
		return keylist.Ordering{Keys: k.keys[:n], Unique: k.unique}, nil
	}
	return keylist.RadixSort(ctx, keylist.NewOrdering(mem, len(k.keys)), keylist.Ordering{Keys: k.keys})
}
