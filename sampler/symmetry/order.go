// Package symmetry finds the ways in which parameters can be swapped, reflected or shifted with no
// change in the posterior. Components that can be swapped are kept in one order, which stands for all.
//
//  1. A Trial calls the likelihood at images of one high point: with neighboring blocks of parameters swapped,
//     and with parameters reflected in their priors or shifted by half a period.
//  2. A swap that leaves ln L as it was is tried again at a second point, since two values may be equal by chance.
//  3. The swaps that hold are chained into groups. Those, and any that the user has declared, are confirmed at
//     fresh points ever farther from the peak.
//  4. An Order gives each component of a group its place. The run keeps to that copy of the posterior, and counts
//     the evidence of them all.
//
// Any other image that is high, by an exact symmetry or a near one, is only a place to climb from, and its
// copies are modes of their own.
package symmetry

import (
	"math"

	"github.com/nestling/nestling/internal/geometry"
)

// Components are blocks of axes, of one length, that can be put in any order.
type Components [][]int

// Group gives each of its components a place: the one whose Gaussian suits it, in the best assignment
// of them all. A mode then lies well inside the order, where sorting by one parameter might cut through it.
type Group struct {
	Components Components
	// Centers and Widths have a row for each place, in the unit cube.
	Centers, Widths [][]float64
	Periodic        []bool
}

// An Order picks one copy of a symmetric posterior. Its groups share no axis.
type Order []Group

// LogCopies is the log of the number of orders.
func (o Order) LogCopies() (sum float64) {
	for _, g := range o {
		sum += logOrders(g.Components)
	}
	return sum
}

func logOrders(groups ...Components) (sum float64) {
	for _, components := range groups {
		logFactorial, _ := math.Lgamma(float64(len(components) + 1))
		sum += logFactorial
	}
	return sum
}

// Components lists those of each group.
func (o Order) Components() (groups [][][]int) {
	for _, g := range o {
		groups = append(groups, g.Components)
	}
	return groups
}

// tieBreak orders components whose places are alike by their first parameter.
const tieBreak = 1e-3

// assign gives the place of each component of a point.
func (g *Group) assign(point []float64) []int {
	count := len(g.Components)
	costs := make([]float64, count*count)
	for c, axes := range g.Components {
		for place, center := range g.Centers {
			cost := -tieBreak * float64(place) * point[axes[0]] / g.Widths[0][0]
			for k, j := range axes {
				offset := point[j] - center[k]
				if g.Periodic[k] {
					offset = geometry.Shortest(offset, 1)
				}
				offset /= g.Widths[place][k]
				cost += offset * offset
			}
			costs[c*count+place] = cost
		}
	}
	return geometry.Assign(costs, count)
}

// Holds reports whether a point's components are in order.
func (o Order) Holds(point []float64) bool {
	for _, g := range o {
		for c, place := range g.assign(point) {
			if c != place {
				return false
			}
		}
	}
	return true
}

// Arrange puts a point's components in order, and moves those of some vectors with them.
func (o Order) Arrange(point []float64, vectors ...[]float64) {
	for _, g := range o {
		places := g.assign(point)
		g.Components.permute(point, places)
		for _, vector := range vectors {
			g.Components.permute(vector, places)
		}
	}
}

// permute moves each component of a point to its place.
func (c Components) permute(point []float64, places []int) {
	before := append(make([]float64, 0, 64), point...)
	for from, place := range places {
		for k, j := range c[from] {
			point[c[place][k]] = before[j]
		}
	}
}
