package nested

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

// nearDead is the squared distance from an ellipsoid beyond which a dead point
// belongs to a mode that has died, and not to this one.
const nearDead = 4

// Group is a set of points whose ellipsoids came apart from the others'. It is
// a mode unless it turns out to be a piece of one.
type Group struct {
	// Members are its live points and its best dead ones, best first.
	Members    []int
	Ellipsoids []bound.Ellipsoid
	Unsplit    int // How many fits in a row gave one ellipsoid.
	// Parent is the higher group that it last touched, at the likelihood Saddle.
	Parent int
	Saddle float64
	// Absorbed means that it is known to be a part of its parent.
	Absorbed bool
	// Reach is a likelihood that the contour must pass before the run may stop.
	Reach float64
	Climb *Climb
}

func newGroup(parent int, saddle float64, ellipsoids []bound.Ellipsoid) Group {
	return Group{Parent: parent, Saddle: saddle, Ellipsoids: ellipsoids, Reach: logspace.Zero}
}

// reached reports that the contour has passed all the mass that climbs found.
func (e *Explorer) reached() bool {
	return !slices.ContainsFunc(e.Groups, func(g Group) bool { return g.Reach > e.Lowest[0].LogLike })
}

func (e *Explorer) sortBestFirst(numbers []int) {
	slices.SortFunc(numbers, func(a, b int) int {
		return cmp.Or(cmp.Compare(e.history.Answer(b), e.history.Answer(a)), a-b)
	})
}

// best returns a group's highest points, best first.
func (g *Group) best() []int {
	if g.Climb != nil {
		return g.Climb.Members
	}
	return g.Members
}

// peak is the highest likelihood found in a group.
func (e *Explorer) peak(g *Group) float64 {
	if len(g.best()) == 0 {
		return logspace.Zero
	}
	return e.history.Answer(g.best()[0])
}

func (e *Explorer) liveMembers(g *Group) int {
	if len(g.Ellipsoids) == 0 {
		return 0 // Any live points among a candidate mode's members belong to other groups.
	}
	level := e.level()
	return sort.Search(len(g.Members), func(i int) bool { return e.history.Answer(g.Members[i]) <= level })
}

// cloudSize is how many of the best points shape an ellipsoid around a core. In
// many dimensions the live points alone tell a covariance poorly, and dead
// points from well below the contour still lie close to it.
func cloudSize(core, d int) int {
	return max(core, min(core*d/2, 10*d*d))
}

// cloud takes the best of some members. A mode that is short of live points is
// topped up with dead ones, so that its ellipsoid stays safe.
func (e *Explorer) cloud(members []int, live int) bound.Cloud {
	d := e.history.Dimensions
	core := min(max(live, bound.MinPoints(d)), len(members))
	return bound.Cloud{Points: e.history.Gather(members[:min(cloudSize(core, d), len(members))]), Core: core}
}

// ActiveEllipsoids lists the ellipsoids that new points may come from, and the group of each.
func (e *Explorer) ActiveEllipsoids() (ellipsoids []bound.Ellipsoid, owners []int) {
	for id := range e.Groups {
		own := e.Groups[id].Ellipsoids
		ellipsoids, owners = append(ellipsoids, own...), append(owners, slices.Repeat([]int{id}, len(own))...)
	}
	return ellipsoids, owners
}

// enroll gives each newly accepted point to the group that is nearest.
func (e *Explorer) enroll() {
	ellipsoids, owners := e.ActiveEllipsoids()
	for i, nearest := range bound.Nearest(ellipsoids, e.history.Gather(e.Fit.Fresh)) {
		g := &e.Groups[owners[nearest]]
		g.Members = append(g.Members, e.Fit.Fresh[i])
	}
	e.Fit.Fresh = e.Fit.Fresh[:0]
	for _, id := range slices.Compact(owners) {
		g, d := &e.Groups[id], e.history.Dimensions
		e.sortBestFirst(g.Members)
		g.Members = g.Members[:min(len(g.Members), cloudSize(max(e.liveMembers(g), bound.MinPoints(d)), d))]
	}
}

// refit bounds the live points afresh.
func (e *Explorer) refit() {
	acceptance := float64(len(e.Fit.Fresh)+1) / float64(e.Fit.Calls+1)
	e.enroll()
	e.mergeGroups()
	fitter := bound.Fitter{
		Periodic:       sampler.PeriodicAxes(e.Axes),
		LogPointVolume: e.LogVolume - math.Log(float64(e.live())*e.Efficiency),
	}
	for id := range len(e.Groups) {
		g := &e.Groups[id]
		switch live := e.liveMembers(g); {
		case g.Reach > e.level() && live < bound.MinPoints(e.history.Dimensions):
			g.Ellipsoids = e.climbedEllipsoid(g, e.level())
		case live == 0:
			g.Ellipsoids = nil
		case g.Unsplit > 3 && len(e.Bounds)%3 > 0:
			// The search for a split is most of the sampler's time.
			g.Ellipsoids = e.unlessOutgrown(&fitter, g, []bound.Ellipsoid{fitter.Enclose(e.cloud(g.Members, live), &g.Ellipsoids[0])})
		default:
			g.Ellipsoids = e.unlessOutgrown(&fitter, g, e.decompose(&fitter, g, live))
			g.Unsplit++
			if len(g.Ellipsoids) > 1 {
				g.Unsplit = 0
			}
			e.checkResolution(g)
			e.splitGroup(id)
		}
		e.keepTopInside(&e.Groups[id])
	}
	ellipsoids, owners := e.ActiveEllipsoids()
	e.noteSaddles(ellipsoids, owners)
	if e.ConstantEfficiency && len(e.Higher) > 0 {
		e.shrink(ellipsoids, acceptance)
	}
	e.reduceLivePoints(len(slices.Compact(slices.Clone(owners))))
	last := e.Current
	e.Current, e.Queue = len(e.Bounds), e.Queue[:0]
	e.Bounds = append(e.Bounds, Bound{Union: bound.NewUnion(ellipsoids), LogLike: e.level(), Group: -1})
	e.Fit.LogVolume, e.Fit.Live, e.Fit.Calls = e.LogVolume, e.live(), 0
	e.chooseDraws(acceptance, &e.Bounds[last])
}

// keepTopInside adds the climb's ellipsoid to a group whose live points must reach its top, but whose own
// ellipsoids have cut that off, as they may in a corner. The live points would otherwise shrink against the cut for ever.
func (e *Explorer) keepTopInside(g *Group) {
	if g.Reach <= e.level() || e.liveMembers(g) < bound.MinPoints(e.history.Dimensions) {
		return
	}
	top := e.history.Gather(g.best()[:1])
	if !slices.ContainsFunc(g.Ellipsoids, func(own bound.Ellipsoid) bool { return len(own.Holds(top)) > 0 }) {
		g.Ellipsoids = slices.Concat(g.Ellipsoids, e.climbedEllipsoid(g, e.level()))
	}
}

// shrink steers the acceptance toward the target. The ellipsoids keep half of the
// live points, or they would withdraw into the hollow of a shell for good.
func (e *Explorer) shrink(ellipsoids []bound.Ellipsoid, acceptance float64) {
	_, distances := bound.NearestDistances(ellipsoids, e.history.Gather(numbersAbove(logspace.Zero, e.Higher)))
	slices.Sort(distances)
	logLeast := float64(e.history.Dimensions) / 2 * math.Log(distances[len(distances)/2])
	e.Fit.LogShrink = min(0, max(logLeast, e.Fit.LogShrink+math.Log(acceptance/e.Efficiency)/2))
	for i := range ellipsoids {
		ellipsoids[i] = ellipsoids[i].Grown(e.Fit.LogShrink)
	}
}

// trimmed takes back some of the ellipsoids' safety margin, which grows with the
// dimension until separate modes overlap.
func (e *Explorer) trimmed(ellipsoids []bound.Ellipsoid) []bound.Ellipsoid {
	logGrowth := -0.2 * float64(max(e.history.Dimensions-2, 0))
	trimmed := make([]bound.Ellipsoid, len(ellipsoids))
	for k := range ellipsoids {
		trimmed[k] = ellipsoids[k].Grown(logGrowth)
	}
	return trimmed
}

// splitGroup makes a new group of each chain of ellipsoids that no longer
// touches the chain with the group's best point.
func (e *Explorer) splitGroup(id int) {
	old := e.Groups[id]
	chains := modes.Connect(e.trimmed(old.Ellipsoids))
	if slices.Max(chains) == 0 {
		return
	}
	e.Groups[id].Members, e.Groups[id].Ellipsoids = nil, nil
	nearest := bound.Nearest(old.Ellipsoids, e.history.Gather(old.Members))
	heirs := map[int]int{chains[nearest[0]]: id}
	owners := make([]int, len(chains))
	for k, chain := range chains {
		if _, known := heirs[chain]; !known {
			heirs[chain] = len(e.Groups)
			e.Groups = append(e.Groups, newGroup(id, e.level(), nil))
		}
		owners[k] = heirs[chain]
		e.Groups[owners[k]].Ellipsoids = append(e.Groups[owners[k]].Ellipsoids, old.Ellipsoids[k])
	}
	for i, member := range old.Members {
		if k := nearest[i]; e.history.Answer(member) > e.level() || old.Ellipsoids[k].Distance(e.history.Point(member)) < nearDead {
			e.Groups[owners[k]].Members = append(e.Groups[owners[k]].Members, member)
		}
	}
	e.Splits = append(e.Splits, modes.Split{From: id, Ellipsoids: old.Ellipsoids, Owners: owners})
}

// mergeGroups mends false splits: a group whose best point lies within a higher
// group's ellipsoids joins that group.
func (e *Explorer) mergeGroups() {
	ellipsoids, owners := e.ActiveEllipsoids()
	var ids, tops []int
	for _, id := range slices.Compact(slices.Clone(owners)) {
		if g := &e.Groups[id]; len(g.Members) > 0 && g.Climb == nil {
			ids, tops = append(ids, id), append(tops, g.Members[0])
		}
	}
	points := e.history.Gather(tops)
	distances := points.Vector(nil)
	for k, into := range owners {
		host := &e.Groups[into]
		ellipsoids[k].Distances(distances, points)
		for i, id := range ids {
			g := &e.Groups[id]
			if distances[i] > 1 || g.Absorbed || host.Absorbed || e.peak(g) >= e.peak(host) || e.liveMembers(host) == 0 {
				continue
			}
			host.Members = append(host.Members, g.Members...)
			host.Ellipsoids = slices.Concat(host.Ellipsoids, g.Ellipsoids) // They are kept if its next fit fails.
			e.sortBestFirst(host.Members)
			g.Members, g.Ellipsoids, g.Parent, g.Absorbed = nil, nil, into, true
			e.Splits = append(e.Splits, modes.Split{From: id, Owners: []int{into}})
		}
	}
}

// noteSaddles records which groups still touch a higher one.
func (e *Explorer) noteSaddles(ellipsoids []bound.Ellipsoid, owners []int) {
	if owners[0] == owners[len(owners)-1] {
		return
	}
	chains := modes.Connect(e.trimmed(ellipsoids))
	highest := slices.Clone(owners)
	for k, chain := range chains {
		if e.peak(&e.Groups[owners[k]]) > e.peak(&e.Groups[highest[chain]]) {
			highest[chain] = owners[k]
		}
	}
	for k, chain := range chains {
		// A group that is topped up with dead points reaches too far to tell.
		g := &e.Groups[owners[k]]
		if highest[chain] != owners[k] && e.liveMembers(g) >= bound.MinPoints(e.history.Dimensions) {
			g.Parent, g.Saddle = highest[chain], e.level()
		}
	}
}

// checkResolution ends the run if a group has shrunk to a few hundred of the
// numbers that the unit cube has, since volumes then mean nothing.
func (e *Explorer) checkResolution(g *Group) {
	d := e.history.Dimensions
	if len(g.Ellipsoids) > 1 || e.liveMembers(g) < bound.MinPoints(d) {
		return
	}
	for j, axis := range e.Axes {
		center, width := g.Ellipsoids[0].Center[j], g.Ellipsoids[0].Factor[j*d+j]
		if width == 0 || width > max(100*0x1p-53*math.Abs(center), 1e10*geometry.MinWidth) {
			continue
		}
		if !e.found() {
			e.fail(e.whyNothingFound())
			return
		}
		problem := "is too narrow for its prior to resolve in double precision; narrow that prior around it"
		if axis.OpenAbove && center > 1-1e-9 || axis.OpenBelow && center < 1e-9 {
			problem = "lies farther out in the tail of its prior than double precision reaches; widen or move that prior"
		}
		e.fail(fmt.Sprintf("the posterior of %q %s", axis.Name, problem))
	}
}
