//go:build cuda

package cuda

import (
	"math"
	"slices"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"
	"gophax/gocore/graph"
	"gophax/internal/vec"
)

// A search describes a graph op: its task, and the names of the operands that differ between the ops.
// A name is empty if the op has no such operand.
type search struct {
	task                         task
	given, distances, derivative string // the operand named by given is a tangent, a cotangent or a demand
}

const (
	// maxSearchSize bounds the nodes and the edges, so that twice either count fits in 32 bits.
	maxSearchSize = 1<<30 - 1
	// A team of threads runs one search at a time. The scratch of all teams is limited to teamsBytes.
	teamsBytes = 1 << 30
)

// A search of up to this many arcs gets one block of threads, whose barriers are cheaper than those of several.
var arcsOfOneBlock = 4096

func (s search) onEdges(l *launch) *job {
	p := searchParams{nodes: l.Int("num_nodes"), weights: l.Dim("e")}
	p.lists = lists{graphs: l.Elements("edges"), undirected: vec.OneIf(l.Int("directed") == 0), wide: l.isWide("edges")}
	if !within(1, maxSearchSize, p.nodes, p.weights) || !s.readQuery(l, &p) {
		return nil
	}
	l = s.inOrder(l, "no_through")
	return &job{"graph", Waits, func() {
		l.formTeams("search_network", &p, p.weights<<p.lists.undirected)
		p.lists.build(l, &p)
		s.run(l, "search_network", p)
	}}
}

// build makes the adjacency lists of each graph, by a counting sort.
func (g *lists) build(l *launch, p *searchParams) {
	ends, all := 2*p.weights*g.graphs, 2*p.nodes*g.graphs
	g.sizes, g.used = zeros[int32](l, all), zeros[int32](l, g.graphs)
	g.ends, g.entries = newScratch[int32](l, all), newScratch[int32](l, ends)
	l.start("count_ends", ends, 0, wordsOf(*p))
	l.start("allot_lists", all, 0, wordsOf(*p))
	l.start("list_ends", ends, 0, wordsOf(*p))
	l.useHostIfSet(p.fault)
}

func (s search) onCells(l *launch) *job {
	r := raster{
		shape: [3]int{l.Dim("layers"), l.Dim("h"), l.Dim("w")}, axes: l.Dim("axes"), moves: l.Int("neighbors"),
		perStep: vec.OneIf(l.Dim("steps") != 1), cutCorners: vec.OneIf(l.Int("cut_corners") != 0),
	}
	// The Go kernel surrounds a raster with a border, which counts towards the limit on its size.
	withBorder := float64(r.shape[0]+2) * float64(r.shape[1]+4) * float64(r.shape[2]+4)
	if r.axes == 2 {
		withBorder /= 3
	}
	if withBorder > maxSearchSize || slices.Min(r.shape[:]) < 1 || r.axes == 2 && r.shape[0] != 1 ||
		r.perStep == 1 && l.Dim("steps") != r.moves || !r.setMoves([]float64{l.Float("dz"), l.Float("dy"), l.Float("dx")}) {
		return nil
	}
	p := searchParams{nodes: r.shape[0] * r.shape[1] * r.shape[2], raster: r}
	p.weights = p.nodes * l.Dim("steps")
	if !s.readQuery(l, &p) || p.marked == 1 && (p.nearest == 0 || p.sources > 0) {
		return nil
	}
	l = s.inOrder(l, "mask")
	return &job{"graph", Waits, func() {
		l.formTeams("search_raster", &p, p.nodes*r.moves)
		s.run(l, "search_raster", p)
	}}
}

// setMoves fills in the raster's moves, and reports whether the neighbourhood and spacing are
// valid. It computes their lengths exactly as package graph does.
func (r *raster) setMoves(spacing []float64) bool {
	steps := graph.Steps(r.moves)
	if len(steps) == 0 || len(steps[0]) != r.axes {
		return false
	}
	spacing = spacing[3-r.axes:]
	for k, step := range steps {
		whole := append(make([]int, 3-r.axes), step...)
		r.steps[k] = (whole[0] + 2) | (whole[1]+2)<<8 | (whole[2]+2)<<16
		for axis, size := range spacing {
			r.shares[k] = math.Hypot(r.shares[k], float64(step[axis])*(size/2))
		}
		if slices.Contains(step, 2) || slices.Contains(step, -2) {
			r.shares[k] /= 2
		}
		if r.perStep == 0 && !(slices.Min(spacing) > 0 && r.shares[k] > 0 && 2*r.shares[k] <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// readQuery fills in what is asked of the graph, and reports whether the kernels should answer it.
func (s search) readQuery(l *launch, p *searchParams) bool {
	p.task, p.ties = int(s.task), l.Int("ties")
	p.sources, p.targets, p.rows, p.columns = l.Dim("s"), l.Dim("t"), l.Dim("r"), l.Dim("c")
	p.everywhere, p.nearest, p.paired = vec.OneIf(l.Int("everywhere") != 0), vec.OneIf(l.Int("nearest") != 0), vec.OneIf(l.Int("paired") != 0)
	p.wideReals, p.widePlaces = vec.OneIf(l.DType("weights") == table.F64), l.isWide("sources")
	marks, trail := l.Dim("marks"), 0
	if l.Place("trail") >= 0 {
		trail = l.Dim("k")
	}
	p.marked, p.trailed = vec.OneIf(marks > 0), vec.OneIf(trail > 1)

	rows, columns := p.sources, p.targets
	if p.nearest == 1 {
		rows = 1
	}
	if p.everywhere == 1 {
		columns, p.targets = p.nodes, 0
	}
	if p.paired == 1 {
		columns = vec.OneIf(p.nearest+p.everywhere == 0 && p.targets == p.sources)
	}
	// For many sources and given targets on a large graph, the host's contraction hierarchy is faster.
	if p.everywhere == 0 && rows > 256 && p.nodes > 1<<14 {
		return false
	}
	return p.rows == rows && p.columns == columns && within(1, maxSearchSize, rows, columns) && p.sources <= maxSearchSize &&
		marks == p.marked*p.nodes && (trail == 0 || trail == p.nodes) && within(0, int(graph.Tree), p.ties)
}

// The positions of the operands that the launcher fills, in the order of space.cuh.
const trailPlace, derivativePlace = 6, 9

// inOrder arranges the operands as space.cuh expects them. Its last argument names the boolean operand.
func (s search) inOrder(l *launch, marks string) *launch {
	var places []int
	for _, name := range []string{"weights", "edges", "sources", "targets", "limit", marks, "trail", s.given, s.distances, s.derivative} {
		places = append(places, l.Place(name))
	}
	return l.withOperands(places...)
}

// formTeams divides the searches of a graph with so many arcs among teams.
func (l *launch) formTeams(kernel string, p *searchParams, arcs int) {
	perProcessor, err := occupancy(l.kernels[kernel], 8*deskWords)
	l.fail(err)
	resident, searches := perProcessor*l.attribute(cu.MultiprocessorCount), l.Count*p.rows
	p.teams = max(min(searches, resident, teamsBytes/((p.nodes+1)*(8*realsPerNode+4*intsPerNode))), 1)
	p.blocks, p.rounds = 1, ceilDiv(searches, p.teams)
	// On a map, the frontier of a search has about √arcs arcs, and it crosses the map in about as many phases.
	root := int(math.Sqrt(float64(arcs)))
	if arcs > arcsOfOneBlock { // a team's blocks wait for each other, so all must run at once
		p.blocks = max(min(l.attribute(cooperativeLaunch)*resident/p.teams, root/8), 1)
	}
	// A phase takes as long as the host does over 256 arcs. So a long, thin graph is better left to the host.
	p.patience = p.rounds * (2048 + 4*root + arcs/256)
	p.fault, p.desks = zeros[int32](l, 1), zeros[int](l, p.teams*deskWords)
}

func (s search) run(l *launch, kernel string, p searchParams) {
	room := p.nodes + 1
	p.reals, p.ints = newScratch[float64](l, p.teams*realsPerNode*room), newScratch[int32](l, p.teams*intsPerNode*room)
	switch {
	case s.task == findDistances:
		l.fillOperand(trailPlace, 0xff) // all -1, which is a blank trail
	case s.task == findVJP && p.wideReals == 1:
		p.sums = pointer[float64](address(l.buffers[derivativePlace]))
		l.fillOperand(derivativePlace, 0)
	case s.task == findVJP:
		p.sums = zeros[float64](l, l.Count*p.weights)
	}
	l.submit(kernel, p.teams*p.blocks*blockSize, 8*deskWords, p.blocks > 1, wordsOf(p))
	if s.task == findVJP && p.wideReals == 0 {
		l.start("round_sums", l.Count*p.weights, 0, wordsOf(p))
	}
	l.useHostIfSet(p.fault)
}
