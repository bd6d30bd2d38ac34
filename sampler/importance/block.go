package importance

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

// Block is a run of draws from one proposal.
type Block struct {
	Proposal proposal.Proposal
	First    int
	Calls    int // Asked so far.
	Tries    int // Those, and the draws that left the cube.

	logProposals map[int]float64 // By number, since adaptation weighs its points again after each block.
}

// NewBlock draws at least so many points, which the caller must ask for from the
// number first on. They come in families if some axes are quick.
func NewBlock(p proposal.Proposal, first, calls int, axes []sampler.Axis, random *rand.Rand) (Block, [][]float64) {
	_, size := sampler.QuickAxes(axes)
	b, d := Block{Proposal: p, First: first}, len(axes)
	if len(p.Mixtures) > 0 {
		b.Proposal, calls = p.ForFamilies(size), enlargedForFamilies(calls, size)
	}
	var points []float64
	for len(points) < calls*d {
		points = append(points, b.DrawFamily(axes, random)...)
	}
	b.Calls = len(points) / d
	return b, slices.Collect(slices.Chunk(points, d))
}

// DrawFamily draws until a family has a member in the cube, and counts the tries.
func (b *Block) DrawFamily(axes []sampler.Axis, random *rand.Rand) (points []float64) {
	quick, size := sampler.QuickAxes(axes)
	for ; len(points) == 0; b.Tries += size {
		points = b.Proposal.Draw(nil, len(axes), quick, size, random)
	}
	return points
}

// enlargedForFamilies gives a block more calls, since draws that share their slow parameters
// are correlated, and each adds less to the ESS.
func enlargedForFamilies(calls, size int) int { return int(float64(calls) * math.Sqrt(float64(size))) }

// Allowed lists the block's told points that have a finite value.
func (b *Block) Allowed(history *sampler.History) []int {
	return history.AllowedAmong(b.First, b.First+b.Calls)
}

// AddDensity adds the block's told draws per unit volume at some points to dst, in logs.
func (b *Block) AddDensity(dst []float64, history *sampler.History, numbers []int) {
	told := min(history.Told()-b.First, b.Calls)
	if told <= 0 {
		return
	}
	logTries := math.Log(float64(b.Tries) * float64(told) / float64(b.Calls))
	for i, logProposal := range b.logDensity(history, numbers) {
		dst[i] = logspace.Add(dst[i], logTries+logProposal)
	}
}

func (b *Block) logDensity(history *sampler.History, numbers []int) []float64 {
	if history.Dimensions <= proposal.FewDimensions || len(b.Proposal.Mixtures) == 0 {
		return b.Proposal.LogDensity(history, numbers)
	}
	if b.logProposals == nil {
		b.logProposals = map[int]float64{}
	}
	unknown := slices.DeleteFunc(slices.Clone(numbers), func(number int) bool {
		_, known := b.logProposals[number]
		return known
	})
	for i, logProposal := range b.Proposal.LogDensity(history, unknown) {
		b.logProposals[unknown[i]] = logProposal
	}
	logProposals := make([]float64, len(numbers))
	for i, number := range numbers {
		logProposals[i] = b.logProposals[number]
	}
	return logProposals
}
