package cache

// Evict takes an item out of its cache, if it is still there. The item may be nil, or already released.
func (it *Item) Evict() {
	mu.Lock()
	defer mu.Unlock()
	if it != nil && items[it.hash] == it {
		it.evict()
	}
}

// Take evicts an item that the caller is using. It reports whether no one else uses it, so that it may be changed.
func (it *Item) Take() bool {
	it.Evict()
	return it.users.Load() == 1
}
