package cache

// Evict takes an item out of its cache, if it is still there. The item may be nil, or already released.
func (it *Item) Evict() {
	mu.Lock()
	defer mu.Unlock()
	if it != nil && items[it.hash] == it {
		it.evict()
	}
}
