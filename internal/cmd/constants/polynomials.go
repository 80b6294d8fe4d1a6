package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"gophax/internal/gammatab"
)

// A precision is a C float type, with the suffix of its literals. Its shift and its tolerance are the arguments
// with which package gammatab makes the tables for that type.
type precision struct {
	name, suffix string
	bits, shift  int
	tolerance    float64
}

// polynomials writes the tables of package gammatab for CUDA. Each becomes a function in Horner's
// form, so its coefficients end up in the instructions.
func polynomials(out *bytes.Buffer) {
	double := precision{"double", "", 64, gammatab.DigammaShift64, gammatab.Double}
	for _, p := range []precision{{"float", "f", 32, gammatab.DigammaShift32, gammatab.Single}, double} {
		p.print(out, "log_tail", "", gammatab.LogTail(p.tolerance))
		p.print(out, "digamma_series", "", gammatab.Digamma(p.shift, p.tolerance))
		p.print(out, "gradient_expansion", ", "+p.name+" r", gammatab.Gradient(p.tolerance)...)
	}
	double.print(out, "exp_tail", "", gammatab.ExpTail(gammatab.Double))
	double.print(out, "stirling_series", "", gammatab.Stirling(gammatab.Double))
	double.print(out, "reciprocal_gamma_series", "", gammatab.ReciprocalGamma(gammatab.Double))
	double.print(out, "temme_for_single", ", double r", gammatab.Temme(gammatab.Single/4)...)
	double.print(out, "temme_for_double", ", double r", gammatab.Temme(gammatab.Double)...)
}

// print writes a function that returns Σ rows[k](u) rᵏ, where each row is a polynomial in u. If there are
// several rows, moreParameters must declare r.
func (p precision) print(out *bytes.Buffer, name, moreParameters string, rows ...[]float64) {
	fmt.Fprintf(out, "\n__device__ inline %s %s(%[1]s u%[3]s) {\n  %[1]s row, sum;\n", p.name, name, moreParameters)
	for k, row := range slices.Backward(rows) {
		for j, c := range slices.Backward(row) {
			format := "  row = fma(row, u, %s%s);\n"
			if j == len(row)-1 {
				format = "  row = %s%s;\n"
			}
			fmt.Fprintf(out, format, strconv.FormatFloat(c, 'e', -1, p.bits), p.suffix)
		}
		if k == len(rows)-1 {
			out.WriteString("  sum = row;\n")
		} else {
			out.WriteString("  sum = fma(sum, r, row);\n")
		}
	}
	out.WriteString("  return sum;\n}\n")
}
