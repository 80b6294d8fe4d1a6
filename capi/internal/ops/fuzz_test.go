package ops

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"gophax/capi/internal/table"
	"gophax/gocore"
)

// FuzzTable drives every op with arbitrary descriptors and contents. A call may
// fail, but not panic, hang, stray outside a buffer, change an argument, or leave
// a result that depends on what its buffer held.
//
// Most arbitrary calls are refused, so each op's seeds include some that its kernel answers.
func FuzzTable(f *testing.F) {
	const arbitrary, wanted, patience = 150, 3, 50_000
	entries, pages := table.Entries(), newGuardedPages(f)
	for op, e := range entries {
		random, answered := rand.NewChaCha8([32]byte{byte(op)}), 0
		for tries := 0; tries < arbitrary || answered < wanted; tries++ {
			if tries == patience {
				f.Fatalf("%s: its kernel answered %d of %d calls. Teach the script its arguments", e.Name, answered, tries)
			}
			seed := make([]byte, 400)
			_, _ = random.Read(seed)
			if answered < wanted && exercise(f, e, pages, seed) {
				answered++
			} else if tries >= arbitrary {
				continue
			}
			f.Add(uint8(op), seed)
		}
	}
	f.Fuzz(func(t *testing.T, op uint8, seed []byte) { exercise(t, entries[int(op)%len(entries)], pages, seed) })
}

// exercise makes the call that a seed describes, and reports whether the kernel wrote a result.
func exercise(t testing.TB, e *table.Entry, pages guardedPages, seed []byte) bool {
	s := &script{bytes: seed}
	s.tidy = s.choose(4) == 1
	buffers, params := s.descriptors(e), s.params(e)
	var contents [][]byte
	for i := range buffers {
		if buffers[i].DType.Size()*elements(buffers[i]) > regionSize-margin {
			return false
		}
		contents = append(contents, pages.place(i, &buffers[i]))
		if i < e.NumArgs {
			s.fill(contents[i], buffers[i].DType)
		}
	}
	args := bytes.Join(contents[:e.NumArgs], nil)
	call := fmt.Sprintf("%s(%s) on %v with %v", e.Name, e.Signature, buffers, params)

	var outcomes [2][]byte
	for i, garbage := range []byte{0x00, 0x7b} {
		for _, result := range contents[e.NumArgs:] {
			copy(result, bytes.Repeat([]byte{garbage}, len(result)))
		}
		if outcomes[i] = nil; runBounded(t, call, e, buffers, params) {
			outcomes[i] = bytes.Join(contents[e.NumArgs:], nil)
		}
		pages.checkMargins(t, call, contents)
	}
	if !bytes.Equal(outcomes[0], outcomes[1]) {
		t.Fatalf("%s: the results depend on what their buffers held", call)
	}
	if !bytes.Equal(args, bytes.Join(contents[:e.NumArgs], nil)) {
		t.Fatalf("%s: an argument was changed", call)
	}
	return len(outcomes[0]) > 0
}

// runBounded reports whether the call succeeded.
func runBounded(t testing.TB, call string, e *table.Entry, buffers []table.Buffer, params []int64) bool {
	const patience = 20 * time.Second
	defer time.AfterFunc(patience, func() { panic(call + ": no answer") }).Stop()
	err := table.Run(context.Background(), e.Name, buffers, e.NumArgs, params)
	if err != nil && !errors.Is(err, gocore.ErrInvalid) && !errors.Is(err, gocore.ErrRange) && !errors.Is(err, gocore.ErrMemory) {
		t.Fatalf("%s: %v", call, err)
	}
	return err == nil
}

// A script reads choices from the fuzzer's bytes, over and over. It favours small,
// repeated values, which get past an op's checks.
type script struct {
	bytes []byte
	at    int
	// A tidy call has sizes of 1 and 2 and sparse operands of 2×2 coordinates, so they often agree.
	tidy bool
}

func (s *script) choose(n int) int {
	if len(s.bytes) == 0 {
		return 0
	}
	s.at++
	return (int(s.bytes[s.at%len(s.bytes)]) + s.at/len(s.bytes)) % n
}

func pick[T any](s *script, values ...T) T { return values[s.choose(len(values))] }

// tidySizes are those of a flat raster with a cost for each cell, and of no mask.
var tidySizes = map[string]int{"steps": 1, "layers": 1, "axes": 2, "marks": 0}

func (s *script) descriptors(e *table.Entry) []table.Buffer {
	types := pick(s, e.AllTypes()...)
	usual := pick(s, 1, 2, 2, 3, 5)
	dims := make([]int, len(e.Axes))
	for i := range dims {
		dims[i] = pick(s, usual, usual, usual, usual, usual, 1, 1, 2, 2, 0, 3, 4, 17, 33)
		if s.tidy {
			dims[i] = pick(s, 1, 2, 2, 2)
		}
	}
	for _, o := range e.Operands {
		if s.tidy && strings.HasSuffix(o.Name, "indptr") {
			dims[o.Core[0].Index] = 0
		}
		if s.tidy && o.Name == "trail" && s.choose(2) == 0 {
			dims[o.Core[2].Index] = 0
		}
	}
	for i, axis := range e.Axes {
		if size, ok := tidySizes[axis]; ok && s.tidy {
			dims[i] = size
		}
	}
	batch := pick(s, nil, nil, nil, []int{2}, []int{19}, []int{2, 3}, []int{0})
	buffers := make([]table.Buffer, len(e.Operands))
	for i, o := range e.Operands {
		b := &buffers[i]
		if b.DType = o.DType; b.DType == 0 {
			b.DType = types[o.Variable]
		}
		for _, n := range batch {
			if i < e.NumArgs && s.choose(3) == 0 {
				n = 1
			}
			b.Shape = append(b.Shape, n)
		}
		for _, axis := range o.Core {
			if axis.Index >= 0 {
				axis.Size = dims[axis.Index]
			}
			b.Shape = append(b.Shape, axis.Size)
		}
	}
	switch b := &buffers[s.choose(len(buffers))]; s.choose(32) {
	case 1:
		b.DType = table.DType(s.choose(20))
	case 2:
		b.Shape = append(b.Shape, s.choose(4)-1)
	case 3:
		b.Shape = b.Shape[:s.choose(len(b.Shape)+1)]
	}
	return buffers
}

func (s *script) params(e *table.Entry) (words []int64) {
	for _, p := range e.Parameters {
		switch {
		case p.Kind == "float":
			words = append(words, int64(math.Float64bits(s.real(true))))
		case p.Name == "neighbors":
			words = append(words, pick[int64](s, 4, 8, 16, 4, 8, 16, 6, 18, 26, 0))
		case p.Kind == "int":
			words = append(words, s.integer(pick(s, 2, 2, 2, 6), true))
		case s.tidy && strings.HasSuffix(p.Name, "shape"):
			words = append(words, 2, 2, 2)
		case s.tidy:
			words = append(words, 1, s.integer(2, false))
		default:
			n := pick(s, 2, 2, 1, 1, 0, 3)
			words = append(words, int64(n))
			for range n {
				words = append(words, s.integer(pick(s, 2, 6), true))
			}
		}
	}
	return words
}

func (s *script) integer(below int, wild bool) int64 {
	if wild && s.choose(12) == 1 {
		return pick[int64](s, -1, -3, 40, math.MaxInt32, math.MinInt32, 1<<32, 1<<45, math.MaxInt64, math.MinInt64)
	}
	return int64(s.choose(below))
}

func (s *script) real(wild bool) float64 {
	if wild && s.choose(4) == 1 {
		return pick(s, 0, -1, math.Inf(1), math.Inf(-1), math.NaN(), 1e-44, 1e-320, 1e-30, 3e38, 1e308, -1e30, 1e9)
	}
	return float64(1+s.choose(64)) / 16
}

func (s *script) fill(data []byte, dtype table.DType) {
	size := dtype.Size()
	if dtype == table.C64 || dtype == table.C128 {
		size /= 2
	}
	wild, rising, below := s.choose(3) == 0, s.choose(4) == 0, pick(s, 1, 2, 2, 3, 5)
	var word [8]byte
	for at, sum := 0, int64(0); at < len(data); at += size {
		var bits uint64
		switch {
		case dtype == table.F32 || dtype == table.C64:
			bits = uint64(math.Float32bits(float32(s.real(wild))))
		case dtype == table.F64 || dtype == table.C128:
			bits = math.Float64bits(s.real(wild))
		case rising: // like an indptr
			bits, sum = uint64(sum), sum+s.integer(below, wild)
		default:
			bits = uint64(s.integer(below, wild))
		}
		binary.LittleEndian.PutUint64(word[:], bits)
		copy(data[at:], word[:size])
	}
}

// guardedPages has a region for each operand, which ends at a page that faults.
type guardedPages [][]byte

const (
	regionSize = 1 << 20
	margin     = 256
	marginByte = 0xa5
)

func newGuardedPages(f *testing.F) (pages guardedPages) {
	for range 24 {
		region, err := syscall.Mmap(-1, 0, 2*regionSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err == nil {
			err = syscall.Mprotect(region[regionSize:], syscall.PROT_NONE)
		}
		if err != nil {
			f.Fatal(err)
		}
		pages = append(pages, region[:regionSize])
	}
	return pages
}

// place puts a buffer at the end of region i, behind a margin, and returns its bytes.
func (pages guardedPages) place(i int, b *table.Buffer) []byte {
	start := regionSize - b.DType.Size()*elements(*b)
	copy(pages[i][start-margin:], bytes.Repeat([]byte{marginByte}, margin))
	b.Data = unsafe.Add(unsafe.Pointer(&pages[i][0]), start)
	return pages[i][start:]
}

func (pages guardedPages) checkMargins(t testing.TB, call string, contents [][]byte) {
	for i, data := range contents {
		start := regionSize - len(data)
		if bytes.Count(pages[i][start-margin:start], []byte{marginByte}) != margin {
			t.Fatalf("%s: wrote before operand %d", call, i)
		}
	}
}

func elements(b table.Buffer) int {
	count := 1
	for _, n := range b.Shape {
		count *= max(n, 0)
	}
	return count
}
