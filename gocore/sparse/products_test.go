package sparse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gophax/gocore"
	"gophax/internal/scratch"
)

// Here the mask has only some of the product's entries, and some that the product lacks.
func TestPartialsUnderAnyMask(t *testing.T) {
	for i, c := range []struct{ size, spread, a, b, c int }{
		{40, 40, 300, 300, 30},            // short rows of the mask
		{2000, 2000, 6000, 6000, 20_000},  // several chunks, in which few terms pass the filter
		{60, 60, 2000, 3000, 80},          // rows that are searched
		{1 << 18, 256, 3000, 40_000, 900}, // columns that share a mark
		{1 << 30, 300, 400, 400, 4000},    // ranked rows and columns, some of which only one operand has
	} {
		for form := range 4 {
			t.Run(fmt.Sprint(c, form), func(t *testing.T) {
				rng, shape, spread := rand.New(rand.NewPCG(11, uint64(i))), []int{c.size, c.size}, []int{c.spread, c.spread}
				var x [3]matrix32
				for k, nse := range []int{c.a, c.b, c.c} {
					x[k] = build[float32, int32](rng, recipe{shape, spread, nse, form < 3, form&1 == 0 && c.size < 1<<20, form > 1})
				}
				testPartials(t, x)
			})
		}
	}
}

func testPartials(t *testing.T, x [3]matrix32) {
	rows, mask, want := map[int][]place{}, valuesOf(x[2]), [3]values{{}, {}, {}}
	right := valuesOf(x[1])
	for at := range right {
		rows[at[0]] = append(rows[at[0]], at)
	}
	for ik, a := range valuesOf(x[0]) {
		for _, kj := range rows[ik[1]] {
			if c, ok := mask[place{ik[0], kj[1]}]; ok {
				want[0][ik] += right[kj] * c
				want[1][kj] += a * c
				want[2][place{ik[0], kj[1]}] += a * right[kj]
			}
		}
	}
	for wrt := range x {
		y, entries := x, make([]float32, x[wrt].NSE())
		y[wrt].Data = poisoned[float32](len(entries))
		visit(y[wrt].Pattern, func(entry int, at place) { entries[entry] = float32(want[wrt][at]) })
		checkDense(t, y[wrt].Data, entries, MatMulPartial(ctx, y[0], y[1], y[2], wrt))
	}
}

func TestAnInfinityOutsideTheMaskSpoilsNoGradientOfTheRightOperand(t *testing.T) {
	inf := float32(math.Inf(1))
	a, c := COO([]int{1, 1}, []int32{0, 0}, []float32{inf}), COO([]int{1, 2}, []int32{0, 0}, []float32{3})
	b := COO([]int{1, 2}, []int32{0, 0, 0, 1}, poisoned[float32](2))
	checkDense(t, b.Data, []float32{inf, 0}, MatMulPartial(ctx, a, b, c, 1))
}

func TestTheRightOperandsGradientDoesNotDependOnThreads(t *testing.T) {
	defer gocore.SetThreads(0)
	rng, shape := rand.New(rand.NewPCG(12, 0)), []int{300, 300}
	a := build[float32, int32](rng, recipe{shape, shape, 9000, true, true, false})
	for i := range a.Data {
		a.Data[i] = rng.Float32()
	}
	var results [2][]float32
	for i, threads := range []int{1, 5} {
		results[i] = poisoned[float32](a.NSE())
		err := cmp.Or(gocore.SetThreads(threads), MatMulPartial(ctx, a, matrix32{a.Pattern, results[i], 1}, a, 1))
		checkDense(t, results[i], results[0], err)
	}
}

func TestSortedArraysOneAfterAnother(t *testing.T) {
	shape := []int{200, 30, 9}
	for i, sizes := range [][]int{{300, 300}, {20_000, 3000}, {5, 900}, {900, 5}, {400, 400, 400}, {900, 3, 900}} {
		for form := range 4 {
			rng, a := rand.New(rand.NewPCG(13, uint64(i))), COO(shape, []int32{}, []float32{})
			for _, nse := range sizes {
				part := build[float32, int32](rng, recipe{shape, shape, nse, true, false, form == 1})
				a.Indices, a.Data = append(a.Indices, part.Indices...), append(a.Data, part.Data...)
				switch form {
				case 2: // padding
					a.Indices, a.Data = append(a.Indices, slices.Repeat([]int32{200, 30, 9}, 99)...), append(a.Data, poisoned[float32](99)...)
				case 3: // a duplicate
					a.Indices, a.Data = append(a.Indices, a.Indices[len(a.Indices)-3:]...), append(a.Data, 1)
				}
			}
			checkSparse(t, shape, false, valuesOf(a), func(out matrix32) (int, error) { return SumDuplicates(ctx, out, a) })
		}
	}
}

// A ranked codec remembers the keys of its own views, and searches for those of any other.
func TestRememberedRanksAreThoseThatASearchFinds(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	rng, shape, spread := rand.New(rand.NewPCG(14, 0)), []int{1 << 30, 1 << 30}, []int{700, 900}
	a := build[float32, int32](rng, recipe{shape, spread, 3000, true, false, false})
	b := build[float32, int32](rng, recipe{shape, spread, 2000, false, false, true})
	c, err := newCodec(ctx, &mem, 8, keyAxes{&a.Pattern, []int{0}}, keyAxes{&b.Pattern, []int{0}})
	for _, p := range []*Pattern[int32]{&a.Pattern, &b.Pattern} {
		for axis := range shape {
			twin := *p
			got, errGot := c.encode(ctx, &mem, keyAxes{p, []int{axis}})
			want, errWant := c.encode(ctx, &mem, keyAxes{&twin, []int{axis}})
			if err := cmp.Or(err, errGot, errWant); err != nil || !slices.Equal(got.keys, want.keys) {
				t.Fatalf("the keys on axis %d differ, or %v", axis, err)
			}
		}
	}
}

func TestNoChunkWaitsForOneThatHasStopped(t *testing.T) {
	defer gocore.SetThreads(0)
	if err := gocore.SetThreads(4); err != nil {
		t.Fatal(err)
	}
	for _, how := range []string{"fails", "panics", "is cancelled"} {
		var order sequencer
		running, cancel := context.WithCancel(ctx)
		turns := 0
		err := order.each(running, 100, func(*scratch.Arena) func(int) error {
			return func(chunk int) error {
				if chunk == 20 {
					time.Sleep(2 * time.Millisecond) // so that later chunks stop spinning
					switch how {
					case "fails":
						return errUnsorted
					case "panics":
						panic(how)
					}
					cancel()
					return running.Err()
				}
				if err := order.await(running, chunk); err != nil {
					return err
				}
				turns++
				order.pass()
				return nil
			}
		})
		if cancel(); err == nil || errors.Is(err, errEarlierChunk) || turns > 20 {
			t.Errorf("a chunk %s: got %v after %d turns", how, err, turns)
		}
	}
}
