package search

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// landmarks is the heuristic of ALT (Goldberg and Harrelson, 2005). It knows the distance of every node
// from a few landmarks L. By the triangle inequality, d(v, target) ≥ d(L, target) − d(L, v).
type landmarks struct {
	// dist counts multiples of unit, rounded down and capped at maxUnits. The cap keeps the bound valid.
	dist      [][landmarkCount]int32
	unit      float64
	symmetric bool // the graph is symmetric, so d(L, v) − d(L, target) is a bound too
}

const (
	landmarkCount = 8
	maxUnits      = math.MaxInt32
	// MinLandmarkPairs is the least number of pairs for which landmarks are tried.
	MinLandmarkPairs = 200
	// Landmarks are tried only if the pairs cost as much as minFullSearches searches of the whole graph.
	minFullSearches = 100
	// trialCount is how many of the pairs a trial searches for.
	trialCount = 8
)

func (l *landmarks) Estimate(priority, dist []float64, nodes []int32, target int32) float64 {
	// The factor below 1 keeps the rounding to units from making a priority fall along any but tiny arcs.
	rate, least, goal, symmetric := 0.998*l.unit, inf, l.dist[target], int32(vec.OneIf(l.symmetric))
	for _, node := range nodes {
		at := &l.dist[node]
		a, b, c, d := goal[0]-at[0], goal[1]-at[1], goal[2]-at[2], goal[3]-at[3]
		e, f, g, h := goal[4]-at[4], goal[5]-at[5], goal[6]-at[6], goal[7]-at[7]
		// Rounding may have added up to two units to a difference.
		units := max(max(a, b, c, d, e, f, g, h), -symmetric*min(a, b, c, d, e, f, g, h), 2) - 2
		estimate := dist[node] + rate*float64(units)
		if priority[node] = estimate; estimate < least {
			least = estimate
		}
	}
	return least
}

// A Pair is a source and its one target.
type Pair struct{ Source, Target int32 }

// TryLandmarks chooses the heuristic for the pairs. It places landmarks on some of the nodes in sites,
// and returns them if they halve the work in a trial on a few pairs. Otherwise it returns goal.Heuristic.
func TryLandmarks(ctx context.Context, mem *scratch.Arena, g storage.Graph, size Size, noThrough []bool, pairs []Pair, sites []int32, goal Goal) (Heuristic, error) {
	unit := g.Widths().Serial / 4096 // far below a bucket's width, so that rounding to units loses little
	if len(pairs) < MinLandmarkPairs || g.Signed() != nil || !(unit > 1e-290 && unit < 1e290) {
		return goal.Heuristic, nil
	}
	var scans [trialCount]int
	pairOf := func(trial int) Pair { return pairs[trial*len(pairs)/trialCount] }
	countScans := func(h Heuristic) (total int, err error) {
		err = parallel.ForWith(ctx, trialCount, 1, func(mem *scratch.Arena) parallel.Body {
			s := New(mem, size)
			s.NoThrough = noThrough
			return func(trial, _ int) error {
				pair := pairOf(trial)
				err := s.Run(ctx, g, []int32{pair.Source}, Goal{Limit: goal.Limit, Targets: []int32{pair.Target}, Heuristic: h})
				scans[trial] = len(s.Order)
				return err
			}
		})
		for _, count := range scans {
			total += count
		}
		return total, err
	}
	before, err := countScans(goal.Heuristic)
	if err != nil || before/trialCount*len(pairs) < minFullSearches*size.Nodes {
		return goal.Heuristic, err
	}
	l := &landmarks{scratch.Make[[landmarkCount]int32](mem, size.Nodes), unit, size.Symmetric}
	hardest := pairOf(slices.Index(scans[:], slices.Max(scans[:])))
	if err := l.place(ctx, g, size, hardest.Source, sites); err != nil {
		return nil, err
	}
	after, err := countScans(l)
	if 2*after < before {
		return l, err
	}
	return goal.Heuristic, err
}

// place puts each landmark on the site that is farthest from the landmarks before it, among the sites
// that those reach. The first search, from start, serves only to choose the first landmark, and the
// last search overwrites its distances.
func (l *landmarks) place(ctx context.Context, g storage.Graph, size Size, start int32, sites []int32) error {
	var mem scratch.Arena
	defer mem.Reset()
	s, nearest := New(&mem, size), scratch.Make[float64](&mem, len(sites))
	for k := range landmarkCount + 1 {
		if k <= 1 {
			storage.Fill(nearest, inf)
		}
		if err := s.Run(ctx, g, []int32{start}, Goal{Limit: maxUnits * l.unit, Parallel: true}); err != nil {
			return err
		}
		for node, d := range s.Dist {
			l.dist[node][k%landmarkCount] = int32(min(d/l.unit, maxUnits))
		}
		farthest := 0.0
		for i, site := range sites {
			if nearest[i] = min(nearest[i], s.Dist[site]); nearest[i] > farthest && nearest[i] < inf {
				farthest, start = nearest[i], site
			}
		}
	}
	return nil
}
