package hierarchy

import (
	"math"
	"math/bits"

	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive -scalar

// Lanes is how many sources are searched at once. It does not depend on the width of a vector.
const Lanes = 32

// A Label holds a number for each lane: usually the distances of one node.
type Label [Lanes]float64

// A LaneSet has a bit for each lane.
type LaneSet uint32

func (s LaneSet) first() int { return bits.TrailingZeros32(uint32(s)) % Lanes }

// The kernels check no bounds. Heads and tails are indices into labels. The argument spare is scratch,
// and must be all zeros before its first use.
var (
	// fillInf sets every lane of some labels to +Inf.
	fillInf = vec.Pick(fillInfVector, fillInfVectorScalar)
	// relaxTwo relaxes two heads from the tails, and then the second from the first, by a shortcut of length link.
	relaxTwo = vec.Pick(relaxTwoVector, relaxTwoVectorScalar)
	// eliminateStrip is Gaussian elimination on the first columns of a matrix: at most Lanes of them.
	eliminateStrip = vec.Pick(eliminateStripVector, eliminateStripVectorScalar)
	// findTight sets each lane of codes to the sum of tightCode + j, over the tails j whose shortcuts to the head
	// are tight to within the tolerance. So a code names the only such tail, or is 2·tightCode or more after a tie.
	// A lane gets 0 if the head's flow, the cotangent of its distance,
// is 0 there, or if that distance is above the limit. findTight returns the lanes
	// whose codes are not 0, and in those it raises farthest to the head's distance.
	findTight = vec.Pick(findTightVector, findTightVectorScalar)
	// move adds one label to another, in the lanes that have a given code. It returns those lanes, and the total added.
	move = vec.Pick(moveVector, moveVectorScalar)
)

const (
	tightCode = 1 << 32
	maxWidth  = 8 // the most float64s in a vector
)

// These are variables so that the assembly can read them.
var firstCode, widening float64 = tightCode, 1 + tolerance

// In lane i, laneNumbers holds i, and laneBits holds the float whose bits are the [LaneSet] of that lane alone.
var laneNumbers, laneBits = func() (numbers, sets Label) {
	for lane := range Lanes {
		numbers[lane], sets[lane] = float64(lane), math.Float64frombits(1<<lane)
	}
	return numbers, sets
}()
