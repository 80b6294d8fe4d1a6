package graph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gophax/gocore/graph/internal/derivative"
	"gophax/gocore/graph/internal/storage"
)

// grid joins the cells of an n by n grid both ways, one direction after another.
func grid[T Float](n int, weight func() float64) Graph[T, int32] {
	g := Graph[T, int32]{Nodes: n * n}
	for _, move := range [][2]int{{0, 1}, {1, 0}, {0, -1}, {-1, 0}} {
		for u := range n * n {
			if row, col := u/n+move[0], u%n+move[1]; min(row, col) >= 0 && max(row, col) < n {
				g.Edges.Data = append(g.Edges.Data, int32(u), int32(row*n+col))
				g.Weights.Data = append(g.Weights.Data, T(weight()))
			}
		}
	}
	return g
}

func benchmarkDomain(b *testing.B, name string, domain Domain[float32], sources ...int32) {
	l, _ := domain.layout()
	q := Query[float32, int32]{Sources: One(sources)}
	dist, grad := make([]float32, len(sources)/len(l.shape)*l.places()), make([]float32, l.weights)
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if err := Distances(b.Context(), dist, domain, q); err != nil {
				b.Fatal(err)
			}
		}
	})
	q.Trail.Data = make([]int32, derivative.TrailWords*len(dist))
	b.Run(name+"/gradient", func(b *testing.B) {
		for b.Loop() {
			if err := Distances(b.Context(), dist, domain, q); err != nil {
				b.Fatal(err)
			}
			if err := DistancesVJP(b.Context(), grad, domain, q, One(dist)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDistances(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	uniform := func() float64 { return 0.1 + 0.9*rng.Float64() }
	benchmarkDomain(b, "uniform", grid[float32](500, uniform), 0)
	benchmarkDomain(b, "unit", grid[float32](500, func() float64 { return 1 }), 0)
	benchmarkDomain(b, "from zero", grid[float32](500, rng.Float64), 0)
	benchmarkDomain(b, "decades", grid[float32](500, func() float64 { return math.Pow(10, 60*rng.Float64()-30) }), 0)
	benchmarkDomain(b, "negative", grid[float32](500, func() float64 { return uniform() - 0.1001 + 0.001*rng.Float64() }), 0)

	r := Raster[float32]{Rows: 1000, Cols: 1000, Spacing: [2]float64{1, 1}, Diagonal: true, CutCorners: true}
	for range r.Rows * r.Cols {
		r.Cost.Data = append(r.Cost.Data, float32(uniform()))
	}
	benchmarkDomain(b, "raster", r, 0, 0)
}

func BenchmarkAssign(b *testing.B) {
	const side, zones = 173, 100
	rng := rand.New(rand.NewPCG(1, 2))
	streets, g := grid[float32](side, func() float64 { return 0.5 + rng.Float64() }), Graph[float32, int32]{Nodes: side * side}
	for e, weight := range streets.Weights.Data {
		if rng.IntN(4) > 0 {
			g.Edges.Data, g.Weights.Data = append(g.Edges.Data, streets.Edges.Data[2*e:][:2]...), append(g.Weights.Data, weight)
		}
	}
	places, demand := make([]int32, 1000), make([]float32, zones*1000)
	for i := range places {
		places[i] = rng.Int32N(side * side)
	}
	storage.Fill(demand, 1)
	q := Query[float32, int32]{Sources: One(places[:zones]), Targets: new(One(places))}
	flows, dist := make([]float32, len(g.Weights.Data)), make([]float32, len(demand))
	for b.Loop() {
		if err := Assign(b.Context(), flows, dist, g, q, One(demand)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPairs(b *testing.B) {
	const side, pairs = 500, 16
	for _, least := range []float32{0.1, 0.5} {
		rng := rand.New(rand.NewPCG(1, 2))
		r := Raster[float32]{Rows: side, Cols: side, Spacing: [2]float64{1, 1}, Diagonal: true, CutCorners: true}
		for range side * side {
			r.Cost.Data = append(r.Cost.Data, least+(1-least)*rng.Float32())
		}
		ends, dist := make([]int32, 4*pairs), make([]float32, pairs)
		for i := range ends {
			ends[i] = rng.Int32N(side)
		}
		q := Query[float32, int32]{Sources: One(ends[:2*pairs]), Targets: new(One(ends[2*pairs:])), Paired: true}
		b.Run(fmt.Sprint("from ", least), func(b *testing.B) {
			for b.Loop() {
				if err := Distances(b.Context(), dist, r, q); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
