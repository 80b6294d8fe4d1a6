package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

func graphOf(mem *scratch.Arena, n int, joined func(u, v int) bool) digraph.Graph {
	return digraph.FromArcs(mem, n, func(arc func(tail, head int32)) {
		for u := range n {
			for v := range u {
				if joined(u, v) {
					arc(int32(u), int32(v))
					arc(int32(v), int32(u))
				}
			}
		}
	})
}

func TestTheCountsAreThoseOfElimination(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	for seed := range uint64(60) {
		n := int(seed * 3)
		g := graphOf(&mem, n, func(u, v int) bool {
			if seed%3 == 2 { // the nodes come in groups with the same neighbours
				if u, v = u*2/7, v*2/7; u == v {
					return true
				}
			}
			return v == 0 && seed%2 == 0 || rand.New(rand.NewPCG(seed, uint64(u*n+v))).IntN(n) <= int(seed%5)
		})
		dissected, _ := Dissection(t.Context(), &mem, g, n)
		best, _ := Best(t.Context(), &mem, g, math.Inf(1), 0)
		hasty, _ := minimumDegree(t.Context(), &mem, g, 20)
		for _, tree := range []Tree{dissected, best, postordered(&mem, g, digraph.Graph{}, hasty)} {
			if !slices.Equal(slices.Sorted(slices.Values(tree.Node)), digraph.UpTo(&mem, n)) {
				t.Fatalf("%v is no order", tree.Node)
			}
			joined := make([]bool, n*n)
			for j, node := range tree.Node {
				for _, v := range g.Heads(node) {
					joined[j*n+int(tree.Position[v])] = true
				}
				parent, below := n, 0
				for i := j + 1; i < n; i++ {
					if joined[j*n+i] {
						parent, below = min(parent, i), below+1
						joined[parent*n+i] = true
					}
				}
				if int(tree.Parent[j]) != parent || int(tree.Below[j]) != below {
					t.Fatalf("seed %d: column %d has the parent %d and %d entries, want %d and %d", seed, j, tree.Parent[j], tree.Below[j], parent, below)
				}
			}
		}
	}
}

func TestFill(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	for _, c := range []struct {
		name   string
		n      int
		joined func(u, v int) bool
		most   float64
	}{
		{"a tree", 1000, func(u, v int) bool { return v == (u-1)/3 }, 1999},
		{"a tree of stars", 2551, func(u, v int) bool { return v == (u-1)/50 }, 5101},
		{"an arrow", 1000, func(_, v int) bool { return v == 0 }, 1999},
		// In their own order, these have 216,000 and 231,000.
		{"a grid", 3600, func(u, v int) bool { return u-v == 60 || u-v == 1 && u%60 > 0 }, 56_000},
		{"a cube", 1728, func(u, v int) bool { return u-v == 144 || u-v == 12 && u%144 >= 12 || u-v == 1 && u%12 > 0 }, 66_000},
	} {
		if tree, _ := Best(t.Context(), &mem, graphOf(&mem, c.n, c.joined), math.Inf(1), 0); tree.Entries > c.most {
			t.Errorf("%s has %v entries, want at most %v", c.name, tree.Entries, c.most)
		}
	}
}

func TestShuffledRowsOfABandGoBack(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	const n = 300
	own := rand.New(rand.NewPCG(3, 3)).Perm(n)
	rows := digraph.FromArcs(&mem, n, func(arc func(tail, head int32)) {
		for i, j := range own {
			for k := min(j+2, n-1); k >= max(j-2, 0); k-- {
				arc(int32(i), int32(k))
			}
		}
	})
	m, _, _ := Match(t.Context(), &mem, rows, make([]int32, len(rows.Head)))
	for i, j := range own {
		if j < n-3 && int(m.Column[i]) != j {
			t.Fatalf("row %d has column %d, want %d", i, m.Column[i], j)
		}
	}
}

func TestDualsProveAMatchingTheCheapest(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	rng := rand.New(rand.NewPCG(2, 2))
	for n := 1; n < 80; n++ {
		rows, costs := digraph.Graph{First: []int32{0}}, []int32{}
		for _, column := range rng.Perm(n) {
			rows.Head = append(rows.Head, rng.Int32N(int32(n)), rng.Int32N(int32(n)), int32(column))
			rows.First, costs = append(rows.First, int32(len(rows.Head))), append(costs, 0, rng.Int32N(9), rng.Int32N(30))
		}
		m, found, _ := Match(t.Context(), &mem, rows, costs)
		if !found || !slices.Equal(slices.Sorted(slices.Values(m.Column)), digraph.UpTo(&mem, n)) {
			t.Fatalf("%v is no matching", m.Column)
		}
		for i := range n {
			tight := false
			for arc := 3 * i; arc < 3*i+3; arc++ {
				spare := int(costs[arc]) - m.RowDual[i] - m.ColumnDual[rows.Head[arc]]
				if tight = tight || spare == 0 && rows.Head[arc] == m.Column[i]; spare < 0 {
					t.Fatalf("arc %d is overpriced", arc)
				}
			}
			if !tight {
				t.Fatalf("the match of row %d is underpriced", i)
			}
		}
	}
	if _, found, _ := Match(t.Context(), &mem, digraph.Graph{First: []int32{0, 1, 2, 5}, Head: []int32{0, 0, 0, 1, 2}}, make([]int32, 5)); found {
		t.Error("two rows have been given one column")
	}
}
