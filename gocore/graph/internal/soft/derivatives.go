package soft

import (
	"cmp"
	"context"

	"gophax/gocore/graph/internal/markov"
	"gophax/internal/scratch"
)

// JVP returns the derivative of each distance along one change of the arcs' lengths, or the second
// derivative along two. It overwrites the changes.
func (d *Distances) JVP(ctx context.Context, changes [][]float64) ([]float64, error) {
	along := changes[0]
	if len(changes) == 2 {
		// If the two changes alter an arc's slack by a and b, the second derivative equals the first
		// derivative along a change of −a·b/T in its length.
		if err := cmp.Or(d.slackChange(ctx, along), d.slackChange(ctx, changes[1])); err != nil {
			return nil, err
		}
		for i, b := range changes[1] {
			along[i] *= -b / d.temperature
		}
	}
	return d.forward(ctx, along)
}

// VJP returns the gradient of cotangent · Dist with respect to the arcs' lengths. Given a change of those
// lengths, it instead returns the gradient's derivative along that change. It overwrites its arguments.
func (d *Distances) VJP(ctx context.Context, cotangent []float64, changes [][]float64) ([]float64, error) {
	use := scratch.Zeros[float64](d.mem, len(d.Arcs))
	if err := d.backward(ctx, use, cotangent); err != nil || len(changes) == 0 {
		return use, err
	}
	// An arc's entry of the gradient, use, changes by −use·s/T as its slack changes by s. That change
	// reaches the arc's tail as a cotangent. At its head, the changes of all the entering arcs cancel.
	if err := d.slackChange(ctx, changes[0]); err != nil {
		return nil, err
	}
	clear(cotangent)
	for i, a := range d.Arcs {
		use[i] *= -changes[0][i] / d.temperature
		cotangent[a.Tail] += use[i]
	}
	return use, d.backward(ctx, use, cotangent)
}

// forward returns the change in each distance, given the change in each arc's length.
func (d *Distances) forward(ctx context.Context, change []float64) ([]float64, error) {
	value := scratch.Zeros[float64](d.mem, len(d.Dist))
	for i, a := range d.Arcs {
		value[a.Head] += d.prob[i] * change[i]
	}
	return value, d.Chain.Walks(ctx, d.tolerance).SolveRefined(value, false, markov.Spread(change))
}

// slackChange turns a change in the arcs' lengths into the change in their slacks.
func (d *Distances) slackChange(ctx context.Context, change []float64) error {
	value, err := d.forward(ctx, change)
	for i, a := range d.Arcs {
		change[i] += value[a.Tail] - value[a.Head]
	}
	return err
}

// backward is the transpose of forward. It adds the gradient to the slice use, and overwrites cotangent.
func (d *Distances) backward(ctx context.Context, use, cotangent []float64) error {
	err := d.Chain.Solve(ctx, cotangent, true, d.tolerance)
	for i, a := range d.Arcs {
		use[i] += d.prob[i] * cotangent[a.Head]
	}
	return err
}
