package cache

import (
	"testing"

	"gophax/internal/scratch"
)

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	one, other := Key{Parts: [][]byte{{1}}}, Key{Parts: [][]byte{{2}}}
	first, _ := Recent.Obtain(one, func(*scratch.Arena) (any, error) { return 1, nil })
	defer first.Release()
	mu.Lock()
	delete(items, first.hash)
	first.hash = other.hash()
	items[first.hash] = first
	mu.Unlock()
	second, _ := Recent.Obtain(other, func(*scratch.Arena) (any, error) { return 2, nil })
	defer second.Release()
	if second.Value != 2 || first.key.Parts[0][0] != 1 {
		t.Errorf("got the value %v, and the item in use has the key %v", second.Value, first.key)
	}
}
