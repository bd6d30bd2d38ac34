package importance

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

// Draws is the Exploration of blocks of draws from known proposals, which may follow
// an earlier exploration.
type Draws struct {
	History *sampler.History
	Earlier Exploration // May be nil.
	Blocks  []*Block
	// Modes, if set, takes the place of the earlier partition, or of a single mode.
	Modes func() modes.Partition
}

// Posterior weighs each draw by the density of them all (Veach and Guibas's balance heuristic).
func (d Draws) Posterior() (w sampler.Weighted) {
	if d.Earlier != nil {
		w = d.Earlier.Posterior()
	}
	if len(d.Blocks) == 0 {
		return w
	}
	numbers := slices.Clone(w.Numbers)
	for _, block := range d.Blocks {
		numbers = append(numbers, block.Allowed(d.History)...)
	}
	return d.History.Weigh(numbers, d.LogDensity(numbers))
}

// LogDensity is the draws per unit volume at some points.
func (d Draws) LogDensity(numbers []int) []float64 {
	if d.Earlier == nil {
		return d.withBlocks(slices.Repeat([]float64{logspace.Zero}, len(numbers)), numbers)
	}
	return d.withBlocks(d.Earlier.LogDensity(numbers), numbers)
}

// LogCallDensity is the same, unless the earlier exploration has calls that are not among its weighted points.
func (d Draws) LogCallDensity(numbers []int) []float64 {
	if earlier, ok := d.Earlier.(interface{ LogCallDensity([]int) []float64 }); ok {
		return d.withBlocks(earlier.LogCallDensity(numbers), numbers)
	}
	return d.LogDensity(numbers)
}

func (d Draws) withBlocks(logDensities []float64, numbers []int) []float64 {
	for _, block := range d.Blocks {
		block.AddDensity(logDensities, d.History, numbers)
	}
	return logDensities
}

// Regions is that of the earlier exploration, if any.
func (d Draws) Regions() [][]bound.Ellipsoid {
	if d.Earlier == nil {
		return nil
	}
	return d.Earlier.Regions()
}

// Partition tells the modes apart.
func (d Draws) Partition() modes.Partition {
	switch {
	case d.Modes != nil:
		return d.Modes()
	case d.Earlier != nil:
		return d.Earlier.Partition()
	}
	return modes.Single()
}

// Reference is that of the earlier exploration, if any.
func (d Draws) Reference() sampler.Estimate {
	if d.Earlier == nil {
		return sampler.Estimate{Error: math.Inf(1)}
	}
	return d.Earlier.Reference()
}
