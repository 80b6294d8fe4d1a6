package gamma

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"gophax/gocore"
	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vec"
)

// referenceThreefry is the generator as its paper gives it, on words of the given width.
func referenceThreefry(width int, x, key [4]uint64) [4]uint64 {
	parity, mask := uint64(0x1bd11bdaa9fc1a22), ^uint64(0)>>(64-width)
	distances := [8][2]int{{14, 16}, {52, 57}, {23, 40}, {5, 37}, {25, 33}, {46, 12}, {58, 22}, {32, 32}}
	if width == 32 {
		parity >>= 32
		distances = [8][2]int{{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}
	}
	schedule := append(key[:], parity^key[0]^key[1]^key[2]^key[3])
	for round := 0; ; round++ {
		if round%4 == 0 {
			x[3] += uint64(round / 4)
			for k := range x {
				x[k] = (x[k] + schedule[(round/4+k)%5]) & mask
			}
		}
		if round == 20 {
			return x
		}
		for half, r := range distances[round%8] {
			p, q := x[2*half], x[2*half+1]
			x[2*half], x[2*half+1] = (p+q)&mask, ((q<<r|q>>(width-r))^(p+q))&mask
		}
		x[1], x[3] = x[3], x[1]
	}
}

// Known answers of Random123, from its kat_vectors.
func TestReferenceThreefry(t *testing.T) {
	ones := [4]uint64{math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32}
	if got := referenceThreefry(32, ones, ones); got != [4]uint64{0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732} {
		t.Errorf("Threefry-4x32 gave %x", got)
	}
	ones = [4]uint64{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}
	if got := referenceThreefry(64, ones, ones); got != [4]uint64{0x29c24097942bba1b, 0x0371bbfb0f6f4e11, 0x3c231ffa33f83a1c, 0xcd29113fde32d168} {
		t.Errorf("Threefry-4x64 gave %x", got)
	}
}

// referenceDraw returns ln x as the comment on Source describes it, by the textbook's test.
func referenceDraw(width int, key [4]uint64, index uint64, stream uint32, a float64) (logX, firstNormal float64) {
	centred := func(w uint64) float64 { return float64(int64((w|1)<<(64-width))) / 0x1p64 }
	logUniform := func(w uint64) float64 {
		if c := centred(w); c > 0 {
			return math.Log(c)
		}
		return math.Log1p(centred(w))
	}
	d := a - 1.0/3
	for attempt := uint64(0); ; attempt++ {
		w := referenceThreefry(width, [4]uint64{index & math.MaxUint32, index >> 32, uint64(stream), attempt}, key)
		z := math.Sqrt(-2*logUniform(w[0])) * math.Sin(math.Pi*centred(w[1]))
		if attempt == 0 {
			if firstNormal = z; a < 1 {
				d, logX = d+1, logUniform(w[3])/a
			}
		}
		if v := math.Pow(1+z/math.Sqrt(9*d), 3); v > 0 && logUniform(w[2]) < z*z/2+d*(1-v+math.Log(v)) {
			return logX + math.Log(d*v), firstNormal
		}
	}
}

func TestDrawsFollowTheirSpecification(t *testing.T) {
	checkSpecification[float32](t, 32, 2e-5)
	checkSpecification[float64](t, 64, 1e-13)
}

func checkSpecification[T Float](t *testing.T, width int, tolerance float64) {
	const n = 5000
	a, _ := workload[T](t, n)
	source := Source[uint64]{KeyWords: 3, Stream: 7}
	for i := range uint64(n) {
		source.Keys = append(source.Keys, uint32(i/2), 5, bits.Reverse32(uint32(i)))
		source.Indices = append(source.Indices, i*i<<20)
	}
	var got [4][n]T
	for form := range LogRatio + 1 {
		must(t, Draw(t.Context(), got[form][:], a, source, form))
	}
	must(t, Normal(t.Context(), got[3][:], source))
	for i, shape := range a {
		key := source.Keys[3*i:]
		log, z := referenceDraw(width, [4]uint64{uint64(key[0]), uint64(key[1]), uint64(key[2])}, source.Indices[i], 7, float64(shape))
		for k, want := range []float64{math.Exp(log), log, log - math.Log(max(float64(shape), 1)), z} {
			if !(math.Abs(float64(got[k][i])-want) <= tolerance*max(math.Abs(want), 1)) {
				t.Fatalf("result %d of element %d, with a = %v, is %v, want %v", k, i, shape, got[k][i], want)
			}
		}
	}
}

func TestDrawsFit(t *testing.T) {
	const n = 20000
	for k, a := range []float32{0.2, 1, 3, 500} {
		x := make([]float32, n)
		must(t, Draw(t.Context(), x, []float32{a}, seed(uint32(k)), Value))
		slices.Sort(x)
		for i, value := range x {
			if gap := mathext.GammaIncReg(float64(a), float64(value)) - float64(i)/n; !(math.Abs(gap) < 1.9/math.Sqrt(n)) {
				t.Fatalf("a = %v: the distribution function is off by %v at %v", a, gap, value)
			}
		}
	}
}

func TestPartsOfADrawEqualTheWhole(t *testing.T) {
	const n = 2*block.Grain + 77
	a, whole := workload[float32](t, n)
	for _, part := range [][2]int{{0, 1}, {5, 22}, {300, 1500}, {n - 1, n}, {1, n}} {
		source, got := seed(1), make([]float32, part[1]-part[0])
		for i := range got {
			source.Indices = append(source.Indices, uint32(part[0]+i))
		}
		must(t, Draw(t.Context(), got, a[part[0]:part[1]], source, Value))
		if !slices.Equal(got, whole[part[0]:part[1]]) {
			t.Errorf("the part %v differs", part)
		}
	}
}

func TestDrawsAtTheLimits(t *testing.T) {
	a := []float64{0, math.Copysign(0, -1), inf, math.MaxFloat64, -0.5, -inf, nan}
	for form, want := range map[Form][]float64{
		Value:    {0, 0, inf, math.MaxFloat64, nan, nan, nan},
		Log:      {-inf, -inf, inf, math.Log(math.MaxFloat64), nan, nan, nan},
		LogRatio: {-inf, -inf, 0, 0, nan, nan, nan},
	} {
		got := make([]float64, len(a))
		must(t, Draw(t.Context(), got, a, seed(0), form))
		if !slices.EqualFunc(got, want, func(x, y float64) bool { return near(x, y, 1e-15) }) {
			t.Errorf("form %d gave %v, want %v", form, got, want)
		}
	}
}

func TestDrawRejectsBadArguments(t *testing.T) {
	dst, one := make([]float32, 3), []float32{1}
	key := []uint32{1, 2}
	for name, err := range map[string]error{
		"form":     Draw(t.Context(), dst, one, seed(0), 3),
		"shapes":   Draw(t.Context(), dst, dst[:2], seed(0), Value),
		"no words": Draw(t.Context(), dst, one, Source[uint32]{}, Value),
		"keys":     Draw(t.Context(), dst, one, Source[uint32]{Keys: key, KeyWords: 1}, Value),
		"indices":  Normal(t.Context(), dst, Source[uint32]{Keys: key, KeyWords: 2, Indices: key}),
	} {
		if !errors.Is(err, gocore.ErrInvalid) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestTheFusedLoopRoundsAsTheKernelsDo(t *testing.T) {
	if !vec.AVX2() {
		t.Skip("needs AVX2")
	}
	a, _ := workload[float32](t, 20_000)
	for i := range 2000 {
		a[i*7] = math.Float32frombits(uint32(i) * 0x9e3779b9)
	}
	copy(a, []float32{0, float32(math.Copysign(0, -1)), 1, float32(inf), float32(nan), maxFloat32, leastFloat32})
	source := Source[uint64]{Keys: []uint32{5, 6, 7, 8}, KeyWords: 4, Stream: 9}
	for i := range a {
		source.Indices = append(source.Indices, uint64(i)*0x9e3779b97f4a7c15)
	}
	for _, n := range []int{1, 16, 17, 513, len(a)} {
		for form := Value; form <= LogRatio; form++ {
			got, want, part := make([]float32, n), make([]float32, n), source
			part.Indices = source.Indices[:n]
			must(t, sample(t.Context(), drawFused, got, a[:n], part, form))
			must(t, sample(t.Context(), draw32, want, a[:n], part, form))
			for i := range got {
				if !near(float64(got[i]), float64(want[i]), 0) {
					t.Fatalf("form %v of shape %v is %v, want %v", form, a[i], got[i], want[i])
				}
			}
		}
	}
}
