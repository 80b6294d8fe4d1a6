package solve

import (
	"context"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// WithAnalysis calls use with the analysis of the pattern that a key identifies. It asks for the entries
// only if the analysis is not cached. They must be allocated in the given arena, and each be in range or padding.
func WithAnalysis(ctx context.Context, form frontal.Form, key cache.Key,
	entries func(*scratch.Arena) ([]frontal.Entry, error), use func(*symbolic.Analysis) error,
) error {
	key.Tag = [2]any{form, key.Tag}
	item, err := cache.Analyses.Obtain(key, func(mem *scratch.Arena) (any, error) {
		list, err := entries(mem)
		if err != nil {
			return nil, err
		}
		return symbolic.Analyse(ctx, mem, form, list)
	})
	if err != nil {
		return err
	}
	defer item.Release()
	return use(item.Value.(*symbolic.Analysis))
}
