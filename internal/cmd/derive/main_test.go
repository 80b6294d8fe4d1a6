package main

import (
	"os"
	"strings"
	"testing"
)

func TestWiden(t *testing.T) {
	const narrow = "func lu32(a []simd.Float32s, x float32, info []int32, m Mask32s) { _ = eps32 * 32 }"
	const wide = "func lu64(a []simd.Float64s, x float64, info []int32, m Mask64s) { _ = eps64 * 32 }"
	if got := widen(narrow); got != wide {
		t.Errorf("got %s", got)
	}
}

func TestEachBuildGetsItsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOPACKAGE", "p")
	const kernel = `//go:build go1.27 && goexperiment.simd

package p

import "simd"

type Job struct{ half32 int }

func Run32(j *Job) { half32(simd.Float32s{}, j.half32) }

func half32(x simd.Float32s, n int) {}
`
	if err := os.WriteFile("run_f32.go", []byte(kernel), 0o644); err != nil {
		t.Fatal(err)
	}
	derive(true)
	for file, want := range map[string]string{
		"zz_generated_vector.go": ")\n\nfunc Run64(j *Job) { half64(simd.Float64s{}, j.half64) }",
		"zz_generated_scalar.go": "type Job struct{ half32 int }\n\nfunc Run32(j *Job) { panic(",
		"zz_generated.go":        "func Run32Scalar(j *JobScalar) { half32Scalar(onelane.Float32s{}, j.half32) }",
	} {
		if text, err := os.ReadFile(file); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v\n%s", file, want, err, text)
		}
	}
}

func TestPrimalIsRepeatedOnDuals(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOPACKAGE", "p")
	const formula = "package p\n\nconst terms = 3\n\nfunc cubePrimal(x primal) primal { return x.mul(squarePrimal(x)) }\n"
	if err := os.WriteFile("cube_primal.go", []byte(formula), 0o644); err != nil {
		t.Fatal(err)
	}
	derive(false)
	const want = ")\n\nfunc cubeDual(x dual) dual { return x.mul(squareDual(x)) }\n"
	if text, err := os.ReadFile("zz_generated.go"); !strings.HasSuffix(string(text), want) {
		t.Errorf("got %s, %v", text, err)
	}
}
