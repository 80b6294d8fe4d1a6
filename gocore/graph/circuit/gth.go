package circuit

import (
	"context"
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A gth holds the factors L D Lᵀ of a Laplacian, found by the method of Grassmann, Taksar and Heyman (1985),
// in which each pivot is a sum of weights and never a difference. So it is accurate for weights of any sizes.
//
// It treats L as a network, in which each entry joins two positions of the elimination order, and
// solves for the flow and the voltage drop along each entry. It never forms the potentials: beyond a
// weak edge they would be so large that their differences would lose every digit.
type gth struct {
	factors *numeric.Factors[float64]
	l       []float64 // the columns of L, front by front, with the reciprocals of the pivots on the diagonal
	frontOf []int32   // by position
	anchor  []int32   // by position: the index in its column of the entry of largest magnitude below the diagonal, or 0 if none
	across  []int     // by entry of L: the entry that joins its row to its column's anchor
}

// newGTH allocates the factors, for an analysis that is real and Definite.
func newGTH(mem *scratch.Arena, a *symbolic.Analysis) (*gth, error) {
	if err := a.MustFit(3); err != nil {
		return nil, err
	}
	g := &gth{
		factors: numeric.NewFactors[float64](mem, a), frontOf: scratch.Make[int32](mem, a.N),
		anchor: scratch.Make[int32](mem, a.N), across: scratch.Make[int](mem, a.Stored),
	}
	g.l, g.factors.Laplacian = g.factors.L(), true
	for number, f := range a.Fronts {
		for j := f.Lo; j < f.Hi; j++ {
			g.frontOf[j] = int32(number)
		}
	}
	return g, nil
}

// invert overwrites the values of a matrix with those of its inverse. The diagonal must hold only each
// node's conductance to the ground. A component with no ground is given one of conductance 1.
func (g *gth) invert(ctx context.Context, values []float64) error {
	if err := g.factors.Compute(ctx, values); err != nil {
		return err
	}
	return g.factors.SelectedInverse(ctx, values)
}

// compute prepares for [gth.drops], from values that are 0 on the diagonal.
func (g *gth) compute(ctx context.Context, values []float64) error {
	if err := g.factors.Compute(ctx, values); err != nil {
		return err
	}
	for j := range int32(len(g.anchor)) {
		at, rows := g.column(j)
		if g.anchor[j] = 0; len(rows) > 1 {
			shares := g.l[at+1:][:len(rows)-1] // none is positive, so the least has the largest magnitude
			g.anchor[j] = 1 + int32(slices.Index(shares, slices.Min(shares)))
		}
		for i := 1; i < len(rows); i++ {
			g.across[at+i], _ = g.between(rows[i], rows[g.anchor[j]])
		}
	}
	return ctx.Err()
}

// column returns where a position's column begins in L, at its diagonal, and the positions of its rows.
func (g *gth) column(j int32) (at int, rows []int32) {
	f := &g.factors.Fronts[g.frontOf[j]]
	k := int(j - f.Lo)
	return f.Diagonal(k), g.factors.Rows[f.FirstRow+k : f.FirstRow+int(f.Size)]
}

// between returns the entry of L that joins two positions. The sign is −1 if u comes after v, and else 1.
func (g *gth) between(u, v int32) (entry int, sign float64) {
	at, rows := g.column(min(u, v))
	i, _ := slices.BinarySearch(rows, max(u, v))
	return at + i, math.Copysign(1, float64(v-u))
}

// workSize returns the length of the work array for [gth.drops].
func (g *gth) workSize() int { return len(g.l) }

// drops overwrites the currents in x with the voltage drops that they cause together. x[k] is a current
// that enters at the row of the matrix's entry k and leaves at its column. The last entry of x is a
// current between the nodes of pair. No current may go from one component to another.
func (g *gth) drops(x, work []float64, pair frontal.Entry) {
	clear(work)
	g.eachPath(len(x)-1, pair, func(k, entry int, sign float64) { work[entry] += sign * x[k] })
	// Forward substitution. All the flow that leaves a position is routed through its anchor, and the
	// sum is spread over the rows of its column in proportion to their entries.
	for j, anchor := range g.anchor {
		at, rows := g.column(int32(j))
		flows, sum := work[at:][:len(rows)], 0.0
		for _, flow := range flows[1:] {
			sum += flow
		}
		for i := 1; i < len(rows); i++ {
			if i != int(anchor) {
				work[g.across[at+i]] += math.Copysign(1, float64(i-int(anchor))) * (g.l[at+i]*sum + flows[i])
			}
		}
		flows[0] = sum
	}
	// Back substitution is the transpose of those steps.
	for j, anchor := range slices.Backward(g.anchor) {
		at, rows := g.column(int32(j))
		drops, own := work[at:][:len(rows)], work[at]*g.l[at]
		for i := 1; i < len(rows); i++ {
			if drops[i] = 0; i != int(anchor) {
				drops[i] = math.Copysign(1, float64(i-int(anchor))) * work[g.across[at+i]]
				own += g.l[at+i] * drops[i]
			}
		}
		for i := range drops {
			drops[i] += own
		}
	}
	clear(x)
	g.eachPath(len(x)-1, pair, func(k, entry int, sign float64) { x[k] += sign * work[entry] })
}

// eachPath visits the entry of L for each entry k < count of the matrix. Then, with k = count, it visits
// each entry of L on a path between the nodes of pair.
func (g *gth) eachPath(count int, pair frontal.Entry, visit func(k, entry int, sign float64)) {
	position := g.factors.ColumnPosition
	for k, e := range g.factors.Entries[:count] {
		if e.Row >= 0 {
			entry, sign := g.between(position[e.Row], position[e.Column])
			visit(k, entry, sign)
		}
	}
	for u, v, sign := position[pair.Row], position[pair.Column], 1.0; u != v; {
		if u > v {
			u, v, sign = v, u, -sign
		}
		at, rows := g.column(u)
		if len(rows) == 1 {
			return
		}
		visit(count, at+int(g.anchor[u]), sign)
		u = rows[g.anchor[u]]
	}
}
