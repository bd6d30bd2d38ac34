package latent

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

const (
	// A line has linePlaces, and climbs start from its best otherHills.
	linePlaces, otherHills = 100, 2
	// The hyperparameters get sweepDraws from their prior. The best starts a climb if it is higher than the top by surprise.
	sweepDraws, surprise = 1000, 3
)

// survey looks around a climb's top for all that a Gaussian there leaves out.
type survey struct {
	Scans []*scan
	Bends *bends
	// Lines run along each hyperparameter, and Sweep draws them all, with the latent parameters fixed.
	Lines []*line
	Sweep *sweep
	Ended bool
}

func (s *setting) newSurvey(c *climb, neighbors [][]int, depth float64) *survey {
	l := s.Layout
	own := &survey{Bends: newBends(l, c.Center), Sweep: &sweep{Base: c.top(l), Height: logspace.Zero}}
	for _, i := range l.leaves() {
		next := newScan(l, c.Center, i)
		next.Alone, own.Scans = len(neighbors[l.Latent[i]]) == 0, append(own.Scans, next)
	}
	for _, j := range l.Hyper {
		own.Lines = append(own.Lines, newLine(own.Sweep.Base, j, depth))
		own.Sweep.Count, own.Sweep.Seed = int(sweepDraws*math.Sqrt(depth)), s.Random.Stream().Uint64()
	}
	return own
}

// line has the heights along one axis, at even steps through its prior and at a base point.
type line struct {
	Base            []float64
	Axis            int
	Places, Heights []float64
}

func newLine(base []float64, axis int, depth float64) *line {
	count, places := int(linePlaces*math.Sqrt(min(max(depth, 1), 10))), []float64{base[axis]}
	for k := range count {
		places = append(places, geometry.Probit((float64(k)+0.5)/float64(count)))
	}
	slices.Sort(places)
	return &line{Base: base, Axis: axis, Places: places}
}

func (l *line) calls(*setting) int { return len(l.Places) - len(l.Heights) }

func (l *line) position(_ *setting, index int) []float64 {
	position := slices.Clone(l.Base)
	position[l.Axis] = l.Places[index]
	return position
}

func (l *line) read(_ *setting, told []answer) { l.Heights = heights(told) }

// otherHills are the best of its hills, but for the one nearest the base.
func (l *line) otherHills() (positions [][]float64) {
	tops, base := hills(l.Heights), slices.Index(l.Places, l.Base[l.Axis])
	slices.SortStableFunc(tops, func(a, b int) int { return (a-base)*(a-base) - (b-base)*(b-base) })
	tops = tops[min(len(tops), 1):]
	slices.SortStableFunc(tops, func(a, b int) int { return cmp.Compare(l.Heights[b], l.Heights[a]) })
	for _, k := range tops[:min(len(tops), otherHills)] {
		positions = append(positions, l.position(nil, k))
	}
	return positions
}

// sweep keeps the best of its draws.
type sweep struct {
	Base, Best []float64
	Height     float64
	Count      int
	Seed       uint64
}

func (w *sweep) calls(*setting) int { return w.Count }

func (w *sweep) position(s *setting, index int) []float64 {
	position, random := slices.Clone(w.Base), sampler.NewRandom(w.Seed, uint64(index))
	for _, j := range s.Layout.Hyper {
		position[j] = random.Stream().NormFloat64()
	}
	return position
}

func (w *sweep) read(s *setting, told []answer) {
	best := floats.MaxIdx(heights(told))
	w.Best, w.Height, w.Count = w.position(s, best), told[best].Height, 0
}

func (c *climb) surveying() bool { return c.Survey != nil && !c.Survey.Ended }

func (s *survey) tasks(l *layout, c *climb) []task {
	tasks, top := []task{s.Bends, s.Sweep}, c.top(l)
	for _, own := range s.Scans {
		own.top, tasks = top, append(tasks, own)
	}
	for _, line := range s.Lines {
		tasks = append(tasks, line)
	}
	return tasks
}

// higher is the top with each latent parameter moved to its highest hill, or nil if none has a higher one.
func (s *survey) higher(l *layout, c *climb) []float64 {
	position := c.top(l)
	for _, own := range s.Scans {
		if value, found := own.higher(); found {
			position[l.Latent[own.Latent]] = value
		}
	}
	if slices.Equal(position, c.top(l)) {
		return nil
	}
	return position
}

// rugged lists the latent parameters that have several hills, all of which their tables stand for.
func (s *survey) rugged() (latent []int) {
	for _, own := range s.Scans {
		if len(hills(own.Heights)) > 1 && (own.Alone || own.farHills() == nil) {
			latent = append(latent, own.Latent)
		}
	}
	return latent
}

// otherModes are where one latent parameter is on a far hill. That moves as the parameters around it do, so it needs a peak of its own.
func (s *survey) otherModes(l *layout, c *climb) (positions [][]float64) {
	for _, own := range s.Scans {
		for _, value := range own.farHills() {
			if position := c.top(l); !own.Alone && len(positions) < maxPeaks {
				position[l.Latent[own.Latent]], positions = value, append(positions, position)
			}
		}
	}
	return positions
}

// otherStarts are where the hyperparameters may have another peak.
func (s *survey) otherStarts(c *climb) (positions [][]float64) {
	for _, line := range s.Lines {
		positions = append(positions, line.otherHills()...)
	}
	if s.Sweep.Height > c.Center.Height+surprise {
		positions = append(positions, s.Sweep.Best)
	}
	return positions
}
