//go:build cuda

package cuda

import (
	"math"

	"gophax/gocore/gamma"
)

// draw launches gamma_draw or normal_draw.
func draw(l *launch) *job {
	result, form := "z", 0
	if l.Name() == "gamma_draw" {
		result, form = "x", l.Int("form")
	}
	words, stream := l.Dim("w"), l.Int("stream")
	if !within(1, 4, words) || !within(0, math.MaxUint32, stream) || !within(0, int(gamma.LogRatio), form) {
		return nil
	}
	return l.elementwise("general", l.instance(l.Name(), result, "index"), wordsOf(drawParams{keyWords: words, stream: stream, form: form}))
}

func grad(l *launch) *job {
	if !within(0, int(gamma.Log), l.Int("form")) {
		return nil
	}
	return l.elementwise("general", l.instance("gamma_grad", "a"), wordsOf(gradParams{form: l.Int("form")}))
}

// incomplete launches gammainc, gammaincc, gammainc_jacobian or gamma_density.
func incomplete(l *launch) *job { return l.elementwise("incomplete", l.instance(l.Name(), "a"), nil) }

// elementwise is the job of a kernel with a thread for each element of the batch.
func (l *launch) elementwise(module, kernel string, words []int) *job {
	return &job{module, Queued, func() { l.start(kernel, l.Count, 0, words) }}
}
