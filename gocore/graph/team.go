package graph

import (
	"context"
	"slices"

	"gophax/gocore/graph/internal/hierarchy"
	"gophax/internal/parallel"
)

// A team is the threads that sweep the rows of one problem.
type team[T Float] struct {
	workers   []pack[T]
	rows      []int32 // in the order in which they are swept
	shortcuts *hierarchy.Shortcuts
}

// load does a pass that sends flows, and unpacks the shortcuts into arcs. It reports whether some shortcut is tied.
func (c *team[T]) load(ctx context.Context, do func(k *pack[T])) (hasTies bool, err error) {
	if err := c.pass(ctx, do); err != nil {
		return false, err
	}
	farthest := 0.0
	for i := range c.workers {
		farthest = max(farthest, slices.Max(c.workers[i].Farthest[:]))
	}
	return c.shortcuts.Unpack(ctx, farthest)
}

// pass sweeps the rows, and calls do on each pack. Rows that a pack leaves for a search become pending again.
// After each round of packs, pass loads their steps in order, so the flows have the same bits with any number of workers.
func (c *team[T]) pass(ctx context.Context, do func(k *pack[T])) error {
	type outcome struct {
		left hierarchy.LaneSet
		sent []hierarchy.Step
	}
	idle, one, kept := make(chan *pack[T], len(c.workers)), c.workers[0].problem, c.rows[:0]
	for i := range c.workers {
		idle <- &c.workers[i]
	}
	// A round is long enough that the workers seldom wait, and short enough that its steps take little memory.
	outcomes := make([]outcome, max(len(c.workers), 1<<15/(one.cols+hierarchy.Lanes)))
	for round := range slices.Chunk(c.rows, len(outcomes)*hierarchy.Lanes) {
		grain := hierarchy.Lanes
		if len(c.workers) == 1 {
			grain = len(round)
		}
		err := parallel.For(ctx, len(round), grain, func(lo, hi int) error {
			k := <-idle
			defer func() { idle <- k }()
			for ; lo < hi && ctx.Err() == nil; lo += hierarchy.Lanes {
				before := len(k.sent)
				k.sweep(round[lo:min(lo+hierarchy.Lanes, hi)])
				do(k)
				outcomes[lo/hierarchy.Lanes] = outcome{k.left, k.sent[before:]}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for i, row := range round {
			o := outcomes[i/hierarchy.Lanes]
			if i%hierarchy.Lanes == 0 {
				c.shortcuts.Load(o.sent)
			}
			if o.left>>(i%hierarchy.Lanes)&1 == 1 {
				one.pending = append(one.pending, row)
			} else {
				kept = append(kept, row)
			}
		}
		for i := range c.workers {
			c.workers[i].sent = c.workers[i].sent[:0]
		}
	}
	c.rows = kept
	return nil
}
