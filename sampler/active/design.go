package active

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
)

// designSize is the number of points that fill the prior first. A verified run
// spends more than a model needs, since they are what reveals other modes.
func (l *Learner) designSize() int {
	if !l.Goal.Verify {
		return l.minPoints()
	}
	return max(l.minPoints(), 30+7*l.dimensions(), (30+7*l.slowDimensions())*l.familySize())
}

// design returns the warped points of a Latin hypercube of the prior. With a start, enough points for a
// first model come from around it.
func (l *Learner) design(count int) (points [][]float64) {
	random, d := l.random(l.newStream()), l.dimensions()
	near := 0
	if l.Start.Center != nil {
		near = min(l.minPoints(), count)
	}
	strata := make([][]int, d)
	for j := range strata {
		strata[j] = random.Perm(max(count, 0))
	}
	for i := range count {
		point := make([]float64, d)
		for j := range point {
			point[j] = max((float64(strata[j][i])+random.Float64())/float64(count), geometry.MinWidth)
			if i < near && l.Start.Widths[j] > 0 {
				point[j] = l.Start.Center[j] + l.Start.Widths[j]*random.NormFloat64()
			}
		}
		warped, _ := l.warped(l.fold(point))
		points = append(points, warped)
	}
	return l.inFamilies(points)
}

// withoutKnownGround drops the planned points that lie among inherited ones. Priors
// may have been widened since those were called, so the rest is still searched.
func (l *Learner) withoutKnownGround(planned [][]float64) [][]float64 {
	if l.Inherited < l.minPoints() {
		return planned
	}
	known := l.gather(l.everything())
	low, high := make([]float64, l.dimensions()), make([]float64, l.dimensions())
	for j := range low {
		low[j], high[j] = slices.Min(known.Axis(j)), slices.Max(known.Axis(j))
	}
	return slices.DeleteFunc(planned, func(point []float64) bool {
		for j, u := range point {
			if u < low[j] || u > high[j] {
				return false
			}
		}
		return true
	})
}

// fold brings a point into the cube, in place: it wraps along periodic axes and
// reflects along the others.
func (l *Learner) fold(point []float64) []float64 {
	for j, u := range point {
		if u > 0 && u < 1 {
			continue
		}
		if l.Axes[j].Periodic {
			u -= math.Floor(u)
		} else {
			u = math.Abs(u - 2*math.Round(u/2))
		}
		point[j] = min(max(u, 0x1p-53), 1-0x1p-53)
	}
	return point
}

// endDesign starts the first basin once enough points are allowed.
func (l *Learner) endDesign() {
	if len(l.Observations) < l.DesignEnd {
		return
	}
	all := l.everything()
	if allowed := len(l.ranked(all)); allowed >= l.minPoints() {
		l.enter(Learning)
		l.newBasin(all)
	} else if l.spent() {
		l.giveUp(Lost, fmt.Sprintf("only %d of %d draws from the prior had a finite likelihood of their own", allowed, len(all)))
	}
}

func (l *Learner) giveUp(phase Phase, reason string) {
	l.enter(phase)
	l.Reason = reason
}

// ranked returns the allowed observations, best first. A lowest value that many
// share is a code's way to say "excluded", and is left out too.
func (l *Learner) ranked(observations []int) []int {
	ranked := slices.DeleteFunc(slices.Clone(observations), func(i int) bool { return l.Observations[i].Value == logspace.Zero })
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(l.Observations[b].Value, l.Observations[a].Value) })
	end := len(ranked)
	for end > 0 && l.Observations[ranked[end-1]].Value == l.Observations[ranked[len(ranked)-1]].Value {
		end--
	}
	if len(ranked)-end >= 3 {
		return ranked[:end]
	}
	return ranked
}
