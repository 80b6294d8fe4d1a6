package keylist

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

func TestRadixSortIsStableOnSkewedKeys(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	keys := make([]int, 90_000)
	for i := range keys {
		keys[i] = rng.IntN(5000) - 1
	}
	keys[7] = 1 << 61
	got, err := RadixSort(t.Context(), Ordering{Keys: make([]int, len(keys)), Order: make([]int, len(keys))}, Ordering{Keys: keys})
	var want []int
	for i, key := range keys {
		if key != elem.Padding {
			want = append(want, i)
		}
	}
	slices.SortFunc(want, func(i, j int) int { return 2*min(max(keys[i]-keys[j], -1), 1) + vec.OneIf(i > j) - vec.OneIf(i < j) })
	if err != nil || !slices.Equal(got.Order, want) {
		t.Fatalf("the order is wrong, with %v", err)
	}
}

func TestSortSerialIsStableForBucketsOfEverySize(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for trial := range 300 {
		n, clusters, spread := rng.IntN(1<<(3+trial%11)), 1+rng.IntN(200), 1<<rng.IntN(42)
		o, spare := Ordering{Keys: make([]int, n), Order: make([]int, n)}, Ordering{Keys: make([]int, n), Order: make([]int, n)}
		for i := range n {
			o.Keys[i], o.Order[i] = rng.IntN(clusters)<<(trial%3*20)+rng.IntN(spread), i
		}
		keys, want := slices.Clone(o.Keys), slices.Clone(o.Order)
		slices.SortStableFunc(want, func(i, j int) int { return keys[i] - keys[j] })
		if SortSerial(o, spare); !slices.Equal(o.Order, want) || !slices.IsSorted(o.Keys) {
			t.Fatalf("the order of %d keys is wrong in trial %d", n, trial)
		}
	}
}
