package storage

import "slices"

const sampleSize = 256

// sampleLengths appends a sorted sample drawn from n lengths. It leaves out those that are 0 or infinite.
func sampleLengths(sample []float64, n int, length func(i int) float64) []float64 {
	for k := range min(n, 16+n/256, sampleSize) {
		// Multiples of the golden ratio do not fall in step with any period in the data.
		i := uint64(uint32(k)*0x9e3779b9) * uint64(n) >> 32
		if w := length(int(i)); w > 0 && w < inf {
			sample = append(sample, w)
		}
	}
	slices.Sort(sample)
	return sample
}

// BucketWidths suggests the width of the buckets in Δ-stepping, for a search on one thread and for
// one on several. Parallel is 0 if the arcs differ so much in length that a bucket would hold too
// few nodes to share out.
type BucketWidths struct{ Serial, Parallel float64 }

// Widths returns w. It lets a graph implement [Graph.Widths] by embedding its BucketWidths.
func (w BucketWidths) Widths() BucketWidths { return w }

// estimateWidths samples the lengths of n arcs. It picks widths such that, on average, a node of the
// given degree has at most 0.5 arcs that are shorter than a bucket.
func estimateWidths(n int, degree float64, length func(i int) float64) BucketWidths {
	var buffer [sampleSize]float64
	sample := sampleLengths(buffer[:0], n, length)
	if len(sample) == 0 {
		return BucketWidths{}
	}
	// The fraction 1/(2·degree) of the sample lies below rank.
	rank, outliers := float64(len(sample))/(2*max(degree, 1)), len(sample)/20
	short, scale := sample[int(rank)], min(2*rank, 1) // scale is below 1 if the sample is too small for the degree
	// If the shortest arc is not far below the quantile at rank, its length is a width that avoids repeated scans.
	w := BucketWidths{Serial: max(sample[0], short/3) * scale}
	if sample[len(sample)-1-outliers] <= 12*sample[outliers] {
		// Each thread has only a part of a bucket, so longer loops are worth some repeated scans.
		w.Parallel = short * scale
	}
	return w
}
