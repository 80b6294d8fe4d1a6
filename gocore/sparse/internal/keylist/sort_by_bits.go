package keylist

import "gophax/gocore/sparse/internal/elem"

// SortByBits sorts words stably by the width bits above their low bits, with the help of spare, which is as
// long. It returns the two slices, with the one that holds the result first. It is a least-significant-digit
// radix sort, which has no branch to mispredict, and suits a list that fits in the cache.
func SortByBits(words, spare []int, low, width int) (sorted, other []int) {
	const most = 11 // bits in a digit
	var counts [1 << most]int
	for passes := elem.CeilDiv(width, min(BitsFor(len(words))+1, most)); passes > 0; passes-- {
		digit := elem.CeilDiv(width, passes)
		shift, mask := low&63, (1<<digit-1)&(len(counts)-1)
		clear(counts[:mask+1])
		for _, word := range words {
			counts[word>>shift&mask]++
		}
		total := 0
		for i, count := range counts[:mask+1] {
			counts[i], total = total, total+count
		}
		for _, word := range words {
			at := &counts[word>>shift&mask]
			spare[*at] = word
			*at++
		}
		words, spare, low, width = spare, words, low+digit, width-digit
	}
	return words, spare
}
