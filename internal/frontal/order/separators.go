package order

import (
	"context"
	"errors"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// Separators is like [Dissection], but takes longer to find smaller separators, for an order that will serve
// many times. It quickly returns an empty tree if the graph has no small separator.
func Separators(ctx context.Context, mem *scratch.Arena, g digraph.Graph) (Tree, error) {
	const effort = 12 // as if each node stood for this many unknowns
	var temporary scratch.Arena
	defer temporary.Reset()
	nodes, err := dissect(ctx, &temporary, g, effort, smallPiece)
	if errors.Is(err, errNoSeparator) {
		return Tree{}, nil
	} else if err != nil {
		return Tree{}, err
	}
	return postordered(mem, g, digraph.Graph{}, nodes), nil
}
