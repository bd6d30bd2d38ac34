package active

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
)

const (
	// With more modes than this, or half as many basins, others are likely to be
	// missed. So they are if this many basins were begun, whatever became of them.
	maxModes     = 10
	maxBasins    = 24
	tooManyModes = "it has too many modes for so few calls to be sure of them all"
	// scoutBatch is how many observations are tested at once.
	scoutBatch = 6
)

// offset is the shortest way from one point to another.
func (l *Learner) offset(from, to []float64) []float64 {
	way := floats.SubTo(make([]float64, len(from)), to, from)
	for j, axis := range l.Axes {
		if axis.Periodic {
			way[j] -= math.RoundToEven(way[j])
		}
	}
	return way
}

// byDistance returns every observation, nearest to the given one first.
func (l *Learner) byDistance(index int) []int {
	distances, order := make([]float64, len(l.Observations)), make([]int, len(l.Observations))
	for i, o := range l.Observations {
		distances[i] = floats.Norm(l.offset(l.Observations[index].Point, o.Point), 2)
	}
	floats.ArgsortStable(distances, order)
	return order
}

// scout plans tests of low observations that stand above their neighbors, and
// reports whether there are any. Such a point may be on the slope of a mode that
// lies beyond every model. The test is one call, halfway to the nearest better
// point: on a single hill that call cannot be the lowest of the three.
func (l *Learner) scout() bool {
	best, live := logspace.Zero, 0
	for _, b := range l.Basins {
		if !b.Dropped {
			best, live = max(best, b.Best), live+1
		}
	}
	if live > maxModes/2 || len(l.Basins) >= maxBasins {
		l.giveUp(Lost, tooManyModes)
		return true
	}
	if live > l.Designs { // Where there are some modes there may be more.
		l.design(l.designSize())
		l.Phase = Scouting
		l.Designs++
		return true
	}
	allowance := (10+2*l.dimensions())*live - l.ScoutCalls
	if allowance <= 0 {
		return false
	}
	type suspect struct{ index, better, isolation int }
	var suspects []suspect
	// Later points crowd around known peaks, and the first show the whole prior.
	for index, o := range l.Observations[:min(len(l.Observations), 400*live)] {
		if o.Scouted || o.Value == logspace.Zero || o.Value > best-l.depth(5) || l.topOfBasin(index) {
			continue
		}
		order := l.byDistance(index)
		if nearer := slices.IndexFunc(order, func(i int) bool { return l.Observations[i].Value > o.Value }); nearer > 2 {
			suspects = append(suspects, suspect{index, order[nearer], nearer})
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.isolation, a.isolation) })
	for _, s := range suspects[:min(len(suspects), scoutBatch, allowance)] {
		o := &l.Observations[s.index]
		halfway := floats.AddScaledTo(make([]float64, len(o.Point)), o.Point, 0.5, l.offset(o.Point, l.Observations[s.better].Point))
		l.Queue = append(l.Queue, Request{Phase: Scouting, Index: s.index, Point: l.fold(halfway)})
		o.Scouted, l.Phase = true, Scouting
		l.ScoutCalls++
	}
	return l.Phase == Scouting
}

func (l *Learner) topOfBasin(index int) bool {
	return slices.ContainsFunc(l.Basins, func(b *Basin) bool { return b.Top == index })
}

// scouted starts a basin at the tested observation if there is a valley on the
// way from it to higher ground.
func (l *Learner) scouted(tested, halfway int) {
	l.assign(halfway)
	height := l.Observations[tested].Value
	if value := l.Observations[halfway].Value; value >= height || l.Observations[halfway].Failed {
		return
	}
	members := slices.DeleteFunc(l.byDistance(tested), func(i int) bool {
		return l.Observations[i].Value > height || l.Observations[i].Value == logspace.Zero
	})
	if members = members[:min(len(members), l.enough())]; len(l.ranked(members)) == l.enough() {
		l.newBasin(members)
	}
}
