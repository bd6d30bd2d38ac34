package active

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// With more than maxModes modes, or half as many live basins, or maxBasins ever begun,
	// others are likely to have been missed.
	maxModes     = 10
	maxBasins    = 24
	tooManyModes = "it has too many modes for so few calls to be sure of them all"
	// maxFollowed is how often misfits may be followed.
	maxFollowed = 6
	// scoutBatch is how many observations are tested at once.
	scoutBatch = 6
)

// distancesFrom returns every observation's distance from the given one.
func (l *Learner) distancesFrom(index int) []float64 {
	distances := make([]float64, len(l.Observations))
	for i, o := range l.Observations {
		distances[i] = floats.Norm(l.offset(l.Observations[index].Point, o.Point), 2)
	}
	return distances
}

// scout plans tests of low observations that stand above their neighbors, and
// reports whether there are any. Such a point may be on the slope of a mode that
// lies beyond every model. The test is one call, halfway to the nearest better
// point: on a single hill that call cannot be the lowest of the three.
func (l *Learner) scout() bool {
	best, live := l.best(), len(l.live())
	if live > maxModes/2 || len(l.Basins) >= maxBasins {
		l.giveUp(Lost, tooManyModes)
		return true
	}
	if live > l.Designs { // Where there are some modes there may be more.
		l.plan(Request{Phase: Designing}, l.design(l.designSize())...)
		l.Phase = Scouting
		l.Designs++
		return true
	}
	followed := l.followMisfits()
	if followed {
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
		if o.Scouted || o.Value == logspace.Zero || o.Value > best-l.depth(5) || l.isBasinTop(index) {
			continue
		}
		better, isolation := modes.NearestBetter(l.distancesFrom(index), func(i int) bool { return l.Observations[i].Value > o.Value })
		if better >= 0 && isolation > 2 {
			suspects = append(suspects, suspect{index, better, isolation})
		}
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int { return cmp.Compare(b.isolation, a.isolation) })
	for _, s := range suspects[:min(len(suspects), scoutBatch, allowance)] {
		o := &l.Observations[s.index]
		halfway := geometry.Moved(o.Point, 0.5, l.offset(o.Point, l.Observations[s.better].Point))
		l.plan(Request{Phase: Scouting, Index: s.index}, l.fold(halfway))
		o.Scouted, l.Phase = true, Scouting
		l.ScoutCalls++
	}
	return l.Phase == Scouting
}

func (l *Learner) isBasinTop(index int) bool {
	return slices.ContainsFunc(l.Basins, func(b *Basin) bool { return b.Top == index })
}

// scouted starts a basin at the tested observation if there is a valley on the
// way from it to higher ground.
func (l *Learner) scouted(tested, halfway int) {
	l.assign(halfway)
	if between := &l.Observations[halfway]; between.Value < l.Observations[tested].Value && !between.Failed {
		l.startBasinAt(tested, nil)
	}
}

// startBasinAt starts a basin from an observation, some companions, and as many
// of its lower neighbors as a model needs. It reports whether there were enough.
func (l *Learner) startBasinAt(top int, companions []int) bool {
	members, nearestFirst := slices.Clone(companions), l.everything()
	floats.ArgsortStable(l.distancesFrom(top), nearestFirst)
	for _, i := range nearestFirst {
		value := l.Observations[i].Value
		if len(members) < l.minPoints() && value <= l.Observations[top].Value && value > logspace.Zero && !slices.Contains(members, i) {
			members = append(members, i)
		}
	}
	if len(l.ranked(members)) < l.minPoints() {
		return false
	}
	l.newBasin(members)
	return true
}

// followMisfits starts a basin among low observations that lie well above the Gaussians of
// all known peaks, if those Gaussians fit the other observations. The slope of another
// mode shows in that way long before any point stands above its neighbors.
func (l *Learner) followMisfits() bool {
	const slack = 0.15 // A point lies on a Gaussian if it is off by less than this part of its depth.
	best, expected := l.best(), slices.Repeat([]float64{logspace.Zero}, len(l.Observations))
	for _, b := range l.live() {
		peak, shape := l.climb(b)
		gaussian := geometry.NewFrame(peak, shape.Factor(), b.Patch.Trust.Periodic)
		for i, o := range l.Observations {
			expected[i] = max(expected[i], b.Best-gaussian.Distance(o.Point)/2)
		}
	}
	var misfits []int
	fits, under := 0, 0
	for i, o := range l.Observations {
		switch depth := best - expected[i]; {
		case o.Value == logspace.Zero || depth < l.depth(3):
		case math.Abs(o.Value-expected[i]) < slack*depth:
			fits++
		case o.Value < expected[i]:
			under++
		case !o.Followed:
			misfits = append(misfits, i)
		}
	}
	// A peak that is merely skewed has misfits on both sides. Another mode only adds.
	misfits = l.ranked(misfits)
	if len(misfits) == 0 || 10*under > fits || 3*under > len(misfits) || l.Followed >= maxFollowed {
		return false
	}
	l.Followed++
	if len(misfits) >= l.minPoints() {
		for _, i := range misfits {
			l.Observations[i].Followed = true
		}
		return l.startBasinAt(misfits[0], misfits)
	}

	// A model of points from both slopes would lead back to the known peak, so
	// more misfits are sought first.
	hint, random := l.Observations[misfits[0]].Point, l.random(l.newStream())
	reach := math.Inf(1)
	for _, b := range l.live() {
		reach = min(reach, floats.Norm(l.offset(hint, l.Observations[b.Top].Point), 2))
	}
	for range l.minPoints() - len(misfits) + 2 {
		point := slices.Clone(hint)
		for j := range point {
			point[j] += reach / 5 / math.Sqrt(float64(len(point))) * random.NormFloat64()
		}
		l.plan(Request{Phase: Designing}, l.fold(point))
	}
	l.Phase = Scouting
	return true
}
