package symmetry

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// A group is confirmed at so many points: the peak, and then fresh ones ever farther from it.
	confirmations = 8
	// Two values of a parameter are apart if they differ by so many combined widths.
	apart = 3
	// Each swap that holds at the peak is tried again so many widths away.
	repeatWidths = 8
	// The first point is moved by this factor, so that it is a new one. Any more could take it off a thin ridge,
	// to where ln L is too large for an unequal swap to show.
	nudge = 1e-14
	// Beyond this size of ln L, rounding could hide an unequal swap.
	largestPeak  = 1e10
	imagesAtOnce = 200
	// leastScatter parts components that coincide at a sharp maximum.
	leastScatter = 0.002
)

type stage int

const (
	unstarted stage = iota
	imaging
	repeating
	confirming
)

// Trial looks for symmetries by calls at the images of one high point.
type Trial struct {
	Axes []sampler.Axis
	// Declared are the groups that the user has named.
	Declared []Components
	// Widths are the marginal ones of the mode around the point.
	Point, Widths []float64
	// Flips asks for reflections and shifts too. They are only places to look.
	Flips bool

	Stage stage
	// Base is the number of Point, and First that of the later stage's first point.
	Base, First int
	Imaged      int // The moves that have been tried.
	Exact       []Move
	// Groups are those that have passed so far, and Refuted says which declared one has not.
	Groups  []Components
	Refuted string
	// Near are the moves, exact or not, that lead to another high place, the highest first.
	Near []Move
}

func (t *Trial) moves() []Move {
	if t.Flips {
		return slices.Concat(swaps(t.Axes), flips(t.Axes))
	}
	return swaps(t.Axes)
}

// Next gives the points to ask for next, or nil at the end. No point may be pending, and
// no other be asked meanwhile. The images come in parts, since they are many.
func (t *Trial) Next(history *sampler.History, random *rand.Rand) (points [][]float64) {
	moves := t.moves()
	switch {
	case t.Stage == imaging && t.Imaged < len(moves) || t.Stage == unstarted:
		if t.Stage == unstarted {
			for j := range t.Point {
				t.Point[j] = geometry.Inside(t.Point[j] * (1 + nudge*random.NormFloat64()))
			}
			t.Stage, t.Base, points = imaging, history.Asked(), [][]float64{t.Point}
		}
		some := moves[t.Imaged:min(len(moves), t.Imaged+max(imagesAtOnce, 4*len(t.Axes)))]
		t.Imaged += len(some)
		return append(points, images(some, t.Point)...)
	case t.Stage == imaging:
		t.readImages(history, moves)
		if t.Exact != nil {
			second := t.scatter(repeatWidths, random)
			points = append([][]float64{second}, images(t.Exact, second)...)
		}
		t.Stage, t.First = repeating, history.Asked()
		if points != nil {
			return points
		}
		fallthrough
	case t.Stage == repeating:
		t.readRepeats(history)
		for _, group := range t.Groups {
			for k := range confirmations {
				point := t.scatter(math.Pow(2, float64(k-1)), random)
				if k == 0 { // Only the peak is sure to lie in the posterior.
					copy(point, t.Point)
				}
				points = append(points, point, group.Shuffled(point, random))
			}
		}
		t.Stage, t.First = confirming, history.Asked()
		return points
	}
	t.readConfirmations(history.LogLikes[t.First:], history.LogLikes[t.Base])
	return nil
}

func images(moves []Move, point []float64) (points [][]float64) {
	for _, m := range moves {
		points = append(points, m.Image(point))
	}
	return points
}

// agree allows for rounding, which grows with the depth below the peak.
func agree(a, b, peak float64) bool {
	if !(math.Abs(peak) < largestPeak) {
		return false
	}
	return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) < 1e-3+1e-6*max(peak-max(a, b), 0)+1e-12*math.Abs(peak)
}

// leaves reports whether a move takes a mode's center outside the mode.
func (t *Trial) leaves(m Move, point, widths []float64) bool {
	for j, offset := range geometry.Offset(nil, point, m.Image(point), sampler.PeriodicAxes(t.Axes)) {
		if math.Abs(offset) > apart*math.Sqrt2*widths[j] {
			return true
		}
	}
	return false
}

// Separates reports whether a mode has copies under a group, and is not just its own image.
func (t *Trial) Separates(c Components, point, widths []float64) bool {
	return slices.ContainsFunc(c[1:], func(other []int) bool { return t.leaves(Move{Swapped: Components{c[0], other}}, point, widths) })
}

func (t *Trial) readImages(history *sampler.History, moves []Move) {
	d, peak, values := len(t.Axes), history.LogLikes[t.Base], history.LogLikes[t.Base+1:]
	var near []int
	promising := false
	for k, m := range moves {
		leaves := t.leaves(m, t.Point, t.Widths)
		if m.Swapped != nil && agree(peak, values[k], peak) {
			t.Exact, promising = append(t.Exact, m), promising || leaves
		}
		if values[k] > peak-float64(20+5*d) && leaves {
			near = append(near, k)
		}
	}
	if !promising { // The mode is its own image.
		t.Exact = nil
	}
	slices.SortStableFunc(near, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	t.Near = resample.At(moves, near[:min(len(near), 2*d)])
}

// readRepeats groups the swaps that also hold at a second point. At the peak, two values may be equal by chance.
func (t *Trial) readRepeats(history *sampler.History) {
	var declared, exact []Move
	for _, group := range t.Declared {
		for k := range group[1:] {
			declared = append(declared, Move{Swapped: group[k : k+2]})
		}
	}
	for k, m := range t.Exact {
		if agree(history.LogLikes[t.First], history.LogLikes[t.First+1+k], history.LogLikes[t.Base]) {
			exact = append(exact, m)
		}
	}
	// Parts of two components can be swapped if the rest are alike, and would break up the whole group.
	for size := 1; size <= maxSize; size++ {
		exact = slices.DeleteFunc(exact, func(m Move) bool { return len(m.Swapped[0]) < size })
		if groups := join(slices.Concat(declared, exact)); logOrders(groups...) > logOrders(t.Groups...) {
			t.Groups = groups
		}
	}
	t.Exact = nil

	// Two lone parameters are more often a coincidence than components, and their users expect both orders.
	found := slices.DeleteFunc(t.Groups[len(t.Declared):], func(c Components) bool {
		return len(c) == 2 && len(c[0]) == 1 || !t.Separates(c, t.Point, t.Widths)
	})
	t.Groups = t.Groups[:len(t.Declared)+len(found)]
}

// scatter draws a point at about so many widths from the peak.
func (t *Trial) scatter(widths float64, random *rand.Rand) []float64 {
	point := make([]float64, len(t.Point))
	for j, u := range t.Point {
		point[j] = u + widths*max(t.Widths[j], leastScatter)*random.NormFloat64()
		if !(point[j] > 0 && point[j] < 1) {
			point[j] = geometry.Inside(random.Float64())
		}
	}
	return point
}

// Shuffled is a point with its components in another order.
func (c Components) Shuffled(point []float64, random *rand.Rand) []float64 {
	places := random.Perm(len(c))
	if slices.IsSorted(places) {
		slices.Reverse(places)
	}
	point = slices.Clone(point)
	c.permute(point, places)
	return point
}

func (t *Trial) readConfirmations(logLikes []float64, peak float64) {
	var confirmed []Components
	for g, group := range t.Groups {
		values := logLikes[2*confirmations*g:][:2*confirmations]
		k := slices.IndexFunc(resample.Indices(0, confirmations), func(k int) bool {
			return !agree(values[2*k], values[2*k+1], peak)
		})
		if k < 0 {
			confirmed = append(confirmed, group)
		} else if g < len(t.Declared) {
			var names []string
			for _, j := range slices.Concat(group...) {
				names = append(names, t.Axes[j].Name)
			}
			t.Refuted = fmt.Sprintf("the components of the group with %s are not exchangeable: ln L went from %.8g to %.8g when they were "+
				"swapped, so the run ignored that group", strings.Join(names, ", "), values[2*k], values[2*k+1])
		}
	}
	t.Groups = confirmed
}

// Order gives the components of the confirmed groups the places that they have in a mode. They are
// sorted by the parameter that tells them apart best.
func (t *Trial) Order(center, widths []float64) (order Order) {
	for _, components := range t.Groups {
		g, places, clearest := Group{Components: components}, slices.Clone(components), -1.0
		for k, j := range components[0] {
			g.Periodic = append(g.Periodic, t.Axes[j].Periodic)
			sorted := slices.SortedStableFunc(slices.Values(components), func(a, b []int) int { return cmp.Compare(center[a[k]], center[b[k]]) })
			least := math.Inf(1)
			for i, next := range sorted[1:] {
				least = min(least, (center[next[k]]-center[sorted[i][k]])/math.Hypot(widths[next[k]], widths[sorted[i][k]]))
			}
			if least > clearest {
				places, clearest = sorted, least
			}
		}
		for _, place := range places {
			g.Centers, g.Widths = append(g.Centers, resample.At(center, place)), append(g.Widths, resample.At(widths, place))
		}
		order = append(order, g)
	}
	return order
}
