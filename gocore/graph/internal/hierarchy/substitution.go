package hierarchy

import "gophax/internal/prefetch"

// These loops take lists of indices into labels, and a matrix of lengths with a row for each head and a column
// for each tail.

// lookAhead is how many lengths are prefetched.
const lookAhead = 512

// relax lowers the label of each head to that of any tail plus the length between them.
func relax(labels []Label, heads, tails []int32, lengths []float64, stride int) {
	for i := 0; i < len(heads); i += 2 {
		j := min(i+1, len(heads)-1)
		relaxTwo(&labels[0], heads[i], heads[j], tails, &lengths[i*stride], &lengths[j*stride], &inf)
	}
}

// ascend is forward substitution: it relaxes each of the rows in turn, from the rows before it.
func ascend(labels []Label, rows []int32, lengths []float64, stride int) {
	// The first row has nothing before it, so it can be left out to make the count even.
	for i := len(rows) % 2; i < len(rows); i += 2 {
		relaxTwo(&labels[0], rows[i], rows[i+1], rows[:i], &lengths[i*stride], &lengths[(i+1)*stride], &lengths[(i+1)*stride+i])
	}
}

// descend is back substitution: it relaxes each pivot, last first, from the rows after it. The caller should
// prefetch the last lookAhead lengths of the pivots' rows.
func descend(labels []Label, rows []int32, pivots int, lengths []float64) {
	stride := len(rows)
	for i := pivots - 1; i >= 0; i -= 2 {
		// The hardware does not foresee rows that are read last first.
		if end := (i+1)*stride - lookAhead; end > 0 {
			prefetch.Range(lengths, max(end-2*stride, 0), min(end, 2*stride))
		}
		j, link := i, &inf
		if i > 0 {
			j, link = i-1, &lengths[(i-1)*stride+i]
		}
		after := min(i+1, stride-1) // stays in range for the last row of a root front, which has no tails
		relaxTwo(&labels[0], rows[i], rows[j], rows[i+1:], &lengths[i*stride+after], &lengths[j*stride+after], link)
	}
}
