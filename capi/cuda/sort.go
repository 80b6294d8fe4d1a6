//go:build cuda

package cuda

import "math/bits"

const tileSize = blockSize * tileItems

// scan computes exclusive prefix sums in place.
func (l *launch) scan(numbers pointer[int], n int) {
	p, tiles := scanParams{n: n, numbers: numbers}, ceilDiv(n, tileSize)
	if tiles > 1 {
		p.totals = newScratch[int](l, tiles)
	}
	l.start("scan_tiles", tiles*blockSize, 8*blockSize, wordsOf(p))
	if tiles > 1 {
		l.scan(p.totals, tiles)
		l.start("scan_across", n, 0, wordsOf(p))
	}
}

// total scans n counts and the zero that follows them, and waits for their sum.
func (l *launch) total(counts pointer[int], n int) int {
	l.scan(counts, n+1)
	return read(l, counts.plus(n))
}

// sort is a stable radix sort of n keys in the range [0, maxKey]. It may overwrite them. It returns
// the sorted keys, and the original position of each.
func (l *launch) sort(keys pointer[int], n, maxKey int) (sorted, origins pointer[int]) {
	p := sortParams{n: n, tiles: ceilDiv(n, 32*sortItems), keys: keys, origins: newScratch[int](l, n), unsorted: zeros[int32](l, 1)}
	l.start("sort_begin", n, 0, wordsOf(p))
	if read(l, p.unsorted) == 0 {
		return p.keys, p.origins
	}
	const sharedBytes = blockSize / 32 * 8 << digitBits // a counter for each warp and digit
	p.nextKeys, p.nextOrigins, p.starts = newScratch[int](l, n), newScratch[int](l, n), newScratch[int](l, p.tiles<<digitBits)
	for ; p.shift < bits.Len(uint(maxKey)); p.shift += digitBits {
		l.start("sort_count", p.tiles*32, sharedBytes, wordsOf(p))
		l.scan(p.starts, p.tiles<<digitBits)
		l.start("sort_deal", p.tiles*32, sharedBytes, wordsOf(p))
		p.keys, p.origins, p.nextKeys, p.nextOrigins = p.nextKeys, p.nextOrigins, p.keys, p.origins
	}
	return p.keys, p.origins
}
