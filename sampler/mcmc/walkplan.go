package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/bound"
)

// Cell is one mode's part of the cube, with the shape of its live points, which walks
// take their directions and lengths from.
type Cell struct {
	geometry.Frame
	Marginal, Conditional []float64 // Each axis's sd, with the others free and fixed.
	Widths                []float64 // The scale of each axis in a scaledFlight.
	Flat                  []int     // The axes that the points fill from wall to wall.
	Members               []int     // The live points' numbers.
	// QuickAxes are whitened axes that change only the quick parameters.
	QuickAxes [][]float64
}

// NewCell takes its shape from an ellipsoid around the members, and its size
// from the members themselves. It overwrites their points.
func NewCell(around *bound.Ellipsoid, members []int, points *linalg.Points) Cell {
	d := len(around.Center)
	f := Cell{Frame: around.Frame, Members: members}
	f.Factor = slices.Clone(f.Factor)
	for j := range d {
		if f.Factor[j*d+j] == 0 {
			f.Flat = append(f.Flat, j)
		}
	}
	variance := 1 / float64(d+2) // That of a unit ball, along any axis.
	if len(members) >= bound.MinPoints(d) && len(f.Flat) < d {
		variance = max(floats.Sum(around.Distances(nil, points))/float64(len(members)*(d-len(f.Flat))), 1e-4*variance)
	}
	floats.Scale(math.Sqrt(variance), f.Factor)
	for _, j := range f.Flat {
		f.Factor[j*d+j] = math.Sqrt(1.0 / 12)
	}
	f.Whiten = linalg.InvertLower(f.Factor, d)
	column := make([]float64, d)
	for j := range d {
		for i := range column {
			column[i] = f.Whiten[i*d+j]
		}
		f.Marginal = append(f.Marginal, f.Width(j))
		f.Conditional = append(f.Conditional, 1/floats.Norm(column, 2))
	}
	return f
}

// WalkPlan is all that a walk depends on beside its own state. It never changes
// under a walk, since tuning on the way would spoil the uniform distribution.
type WalkPlan struct {
	Galilean bool // Flights are mixed with the slices.
	Periodic []int
	Cells    []Cell
	// Span is each axis's sd over all the modes together.
	Span []float64
	// Steps is the number of moves in a walk.
	Steps int
	// Each slice that changes a slow parameter is followed by Oversample along Quick.
	Quick      []int
	Oversample int
	// Shares and Scales say how often each kind of move is made, and how far. A flight's
	// share is of all the moves, and a slice's of the slices.
	Shares, Scales [moveKinds]float64
	// Memory is each axis's correlation between the starts and ends of the last walks.
	Memory []float64
	// Urgency weighs the squared distances moved along the axes, in favor of the slow ones.
	Urgency []float64
	// Heading is where Drift is looked for, in each axis's sd.
	Heading []float64
	Drift   Drift // Of all the walks before.
	// Steepness sums the squared slopes that the last flights met along each axis.
	Steepness []float64
}

// NewWalkPlan returns the tuning to begin with, which has no cells yet.
func NewWalkPlan(galilean bool, d int, periodic []int) WalkPlan {
	plan := WalkPlan{
		Galilean: galilean, Periodic: periodic, Steps: 16 + d, Memory: make([]float64, d), Heading: make([]float64, d),
		Shares: [moveKinds]float64{0.2, 0.2, 0.2, 0.2, 0.2},
		Scales: [moveKinds]float64{
			alongWhitened: 5, alongDifference: 5, alongAxis: 5, leap: leapWidth, orbit: 2 * math.Pi, alongQuick: 5,
			whitenedFlight: 0.1, scaledFlight: 0.1,
		},
	}
	if galilean {
		plan.Shares[whitenedFlight], plan.Shares[scaledFlight] = 0.2, 0.2
	}
	return plan
}

// stepLimits are the fewest moves in a walk, and the most, for shapes that no walk
// can cross. A flight's step takes fewer calls than a slice.
func (p *WalkPlan) stepLimits(d float64) (least, most float64) {
	return 8 + d/8, (40 + 10*d) * (1 + p.Shares[whitenedFlight] + p.Shares[scaledFlight])
}

// WithCells returns the plan for walks among the given modes.
func (p WalkPlan) WithCells(cells []Cell) WalkPlan {
	d := len(cells[0].Center)
	p.Cells, p.Span = cells, make([]float64, d)
	offset := make([]float64, d)
	for k := range cells {
		cells[k].QuickAxes = linalg.ConditionalAxes(cells[k].Whiten, d, p.Quick)
		cells[k].Widths = cells[k].widths(p.Steepness)
		for j, x := range geometry.Offset(offset, cells[0].Center, cells[k].Center, p.Periodic) {
			p.Span[j] = max(p.Span[j], cells[k].Marginal[j], math.Abs(x)/2)
		}
	}
	p.Urgency = make([]float64, d)
	for j, memory := range p.Memory {
		memory = min(max(memory, 0.1), 0.95)
		p.Urgency[j] = memory * memory / (1 - memory) / (p.Span[j] * p.Span[j])
	}
	return p
}

// progress is what a move has done to forget the walk's start.
func (p *WalkPlan) progress(scratch, from, to []float64) float64 {
	floats.Mul(geometry.Offset(scratch, from, to, p.Periodic), scratch)
	return floats.Dot(scratch, p.Urgency)
}

// cell is the cell that a point lies in. Moves that are shaped by a cell stay
// within it: if they crossed over, the way back would not be equally likely.
func (p *WalkPlan) cell(point, scratch []float64) int {
	if len(p.Cells) == 1 {
		return 0
	}
	nearest, least := 0, math.Inf(1)
	for k := range p.Cells {
		floats.Div(geometry.Offset(scratch, p.Cells[k].Center, point, p.Periodic), p.Cells[k].Marginal)
		if distance := floats.Dot(scratch, scratch); distance < least {
			nearest, least = k, distance
		}
	}
	return nearest
}

// mulLower is linalg.MulLower by the vector kernels, which pay on long rows.
func mulLower(lower, x []float64) {
	d := len(x)
	for i := d - 1; i >= 0; i-- {
		x[i] = linalg.Dot(lower[i*d:i*d+i+1], x)
	}
}
