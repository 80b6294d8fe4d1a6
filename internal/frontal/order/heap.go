package order

// A heap is a binary min-heap. Its owner must reserve capacity, so that push never allocates.
type heap []candidate

type candidate struct {
	key  int
	node int32
}

func (h *heap) push(c candidate) {
	items, at := append(*h, c), len(*h)
	for ; at > 0 && items[(at-1)/2].key > c.key; at = (at - 1) / 2 {
		items[at] = items[(at-1)/2]
	}
	items[at], *h = c, items
}

func (h *heap) pop() int32 {
	items, last := *h, len(*h)-1
	least, at := items[0].node, 0
	for child := 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && items[child+1].key < items[child].key {
			child++
		}
		if items[child].key >= items[last].key {
			break
		}
		items[at] = items[child]
	}
	items[at], *h = items[last], items[:last]
	return least
}
