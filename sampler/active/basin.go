package active

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// Points more than this many sigmas down are left to the classifier.
	cutoffSigmas = 20
	maxTraining  = 2500
	// maxFitted is how many points, beyond one for each term, the hyperparameters
	// are fitted to.
	maxFitted = 500
	// trustMargin is how far beyond its points a model may be used.
	trustMargin = 1.5
	// tolerance is the error in ln L that is allowed at the peak.
	tolerance = 0.15
	// A basin is dropped if its best value is below another's by this many times its Spread, and 6 sigmas more.
	faintSpreads = 5
)

// Basin is the learning of one part of the posterior, which may hold many modes
// if the valleys between them are shallow.
//
// While its points are still far below the peak, its model is fitted to the best
// of them alone. So it closes in on a small posterior in a wide prior.
type Basin struct {
	Members []int // Its observations.
	Used    int   // How many of them the patch has taken in.
	Patch   emulator.Patch
	// Best is the highest value, Floor the lowest that the model takes, and
	// Spread how far below the best one must go to find enough points.
	Best, Floor, Spread float64
	Plateau             float64 // Values below this are a way to say "excluded".
	Top                 int     // The best observation.
	// The number of members at the last refit, and at the last fit of the
	// hyperparameters.
	Refitted, Tuned int

	Errors     []float64 // Of the latest predictions.
	Streak     int       // Predictions in a row that were right.
	PeakCalled bool      // The emulated peak has been called.
	// Dropped means that it ran into another basin, or holds no mass.
	Dropped bool

	// The candidates follow from the stream and the points that were pending
	// then. Picks are those asked for since.
	Stream      uint64
	Temperature float64
	Awaited     [][]float64
	Picks       []int

	candidates *candidates
}

func (l *Learner) newBasin(members []int) {
	for _, index := range members {
		l.Observations[index].Scouted = false
	}
	b := &Basin{Members: members, Best: logspace.Zero}
	b.Patch.Model.Hyperparameters = gp.Guess(l.dimensions())
	l.Basins = append(l.Basins, b)
	l.refit(b)
	l.renew(b)
}

// depth is how far below its peak a Gaussian posterior holds so many sigmas.
func (l *Learner) depth(sigmas float64) float64 { return svm.Depth(l.dimensions(), sigmas) }

// allowedError grows with the depth, as the mass that lies below it falls.
func (l *Learner) allowedError(depth float64) float64 {
	beyond := mathext.GammaIncRegComp(float64(l.dimensions())/2, min(max(depth, 0), 1e4))
	return tolerance / math.Sqrt(beyond)
}

// judge adds an acquired point to its basin, and scores the model's prediction.
// That is made afresh, since the model may have learned while the point was out.
func (l *Learner) judge(b *Basin, index int) {
	value, point := l.Observations[index].Value, l.gather([]int{index})
	mean, sd := b.Patch.Model.Means(point, 1)[0][0]+b.Patch.Offset, b.Patch.Model.Belief(point).SD(0)
	b.Members = append(b.Members, index)
	miss := min(math.Abs(value-mean), math.MaxFloat64)
	b.Errors = append(b.Errors[max(len(b.Errors)-l.dimensions()-2, 0):], miss)

	if value == logspace.Zero {
		miss = 1 // It is wrong by all of the mass that was expected there.
	}
	depth := b.Best - max(value, mean)
	if miss > l.allowedError(depth) || value > b.Best+1 || sd > 2*l.allowedError(b.Best-mean-2*sd) {
		b.Streak = 0
	} else if depth < l.depth(3) {
		b.Streak++
	}
}

// assign gives an observation that no basin asked for to the one with the
// nearest center.
func (l *Learner) assign(index int) {
	var nearest *Basin
	least := math.Inf(1)
	for _, b := range l.live() {
		if distance := l.remoteness(b, index); distance < least {
			nearest, least = b, distance
		}
	}
	if nearest != nil {
		nearest.Members, l.Observations[index].Scouted = append(nearest.Members, index), false
	}
}

// unsettled returns the basins that still need points. Repeated failures of the
// check raise the number of right predictions that it takes.
func (l *Learner) unsettled() []int {
	// With no check to follow, a lucky streak is final. It gets likelier the longer
	// the learning has gone on beyond what a quadratic needs.
	needed := max(4, l.dimensions()/2) + max((len(l.Observations)-l.Inherited)/l.minPoints()-1, 0)
	if l.Goal.Verify {
		needed = (6 + l.dimensions()/2) * max(l.Checks, 1)
	}
	var unsettled []int
	for k, b := range l.Basins {
		if !b.Dropped && b.Streak < needed*l.familySize() { // A family tests the slow parameters only once.
			unsettled = append(unsettled, k)
		}
	}
	return unsettled
}

// update takes new members into a basin's patch: at once while the model is
// small, and then in batches, unless it is final.
func (l *Learner) update(b *Basin, final bool) {
	fresh, size := b.Members[b.Used:], b.Patch.Model.Count()
	if b.Dropped || len(fresh) == 0 || !final && len(fresh) <= size/40 {
		return
	}
	rise := 0.0
	var taken []int
	low := false
	for _, index := range fresh {
		value := l.Observations[index].Value
		rise, low = max(rise, value-b.Best), low || value < b.Floor
		if value >= b.Floor || l.modeled(b, index) {
			taken = append(taken, index)
		}
	}
	if final || rise > l.depth(1) || len(b.Members)-b.Refitted > size/8 {
		l.refit(b)
	} else {
		if rise > 0 {
			b.Top = l.ranked(taken)[0]
			b.Best = l.Observations[b.Top].Value
		}
		b.Patch.Model.Append(l.rows(b, taken))
		b.Used = len(b.Members)
		if low {
			l.classify(b)
		}
	}
	l.renew(b)
	l.review(b)
}

// modeled reports whether an observation below the floor is kept in the model all the
// same. With a large noise scale, it keeps the mean from growing false peaks.
func (l *Learner) modeled(b *Basin, index int) bool {
	return l.Observations[index].Value >= max(b.Plateau, b.Best-1000*(b.Best-b.Floor)) && l.remoteness(b, index) < 1
}

// remoteness is an observation's distance from a basin, in trust radii.
func (l *Learner) remoteness(b *Basin, index int) float64 {
	return floats.Norm(b.Patch.Trust.Whitened(l.gather([]int{index})).Point(make([]float64, l.dimensions()), 0), 2) / b.Patch.Radius
}

// rows gives observations as a basin's model takes them.
func (l *Learner) rows(b *Basin, observations []int) (points []float64, outputs [][]float64, noiseScale []float64) {
	bulk := l.depth(3)
	for _, index := range observations {
		o := &l.Observations[index]
		depth := max(b.Patch.Offset-o.Value, 0)
		beyond := max(depth/(b.Patch.Offset-b.Floor), 1)
		points, noiseScale = append(points, o.Point...), append(noiseScale, depth*depth/(depth+bulk)*min(beyond, 30))
		outputs = append(outputs, append([]float64{o.Value - b.Patch.Offset}, o.Derived...))
	}
	return points, outputs, noiseScale
}

// refit chooses a basin's training points afresh, and all that follows from them.
func (l *Learner) refit(b *Basin) {
	ranked, patch := l.ranked(b.Members), &b.Patch
	if len(ranked) < l.minPoints() {
		b.Used = len(b.Members) // Its lowest points have turned out to be a plateau.
		return
	}
	value := func(rank int) float64 { return l.Observations[ranked[rank]].Value }
	b.Top, b.Best, b.Spread, patch.Offset = ranked[0], value(0), value(0)-value(l.minPoints()-1), value(0)
	b.Floor = min(b.Best-l.depth(cutoffSigmas), value(min(5*l.minPoints()/4, len(ranked))-1))
	if most := max(maxTraining, 2*l.minPoints()); len(ranked) > most {
		b.Floor = max(b.Floor, value(most-1))
	}
	core := slices.IndexFunc(ranked, func(i int) bool { return l.Observations[i].Value < b.Floor })
	if core < 0 {
		core = len(ranked)
	}
	b.Plateau = -math.MaxFloat64
	for _, index := range b.Members {
		if lowest := l.Observations[index].Value; lowest > logspace.Zero && lowest < value(len(ranked)-1) {
			b.Plateau = math.Nextafter(lowest, math.Inf(1))
		}
	}

	points, periodic := l.gather(ranked[:core]), sampler.PeriodicAxes(l.Axes)
	patch.Trust = gp.NewFrame(points, nil, periodic)
	patch.Radius = trustMargin * math.Sqrt(floats.Max(geometry.SquaredLengths(patch.Trust.Whitened(points))))
	training := slices.Clone(ranked[:core])
	for _, index := range ranked[core:] {
		if len(training) < 3*core && l.modeled(b, index) {
			training = append(training, index)
		}
	}

	values, weights := make([]float64, len(training)), make([]float64, len(training))
	scale := max(b.Spread, l.depth(2))
	for i, index := range training {
		values[i] = l.Observations[index].Value - b.Best
		weights[i] = scale / (scale - values[i])
	}
	survey := gp.Survey{Points: l.gather(training), Values: values, Weights: weights, Core: core, Periodic: periodic, Rulers: l.rulers()}
	form := survey.Choose(&patch.Model)
	terms := form.Terms
	model := func(observations []int, hyperparameters gp.Hyperparameters) gp.Model {
		m := gp.Model{Kernel: l.Kernel, Frame: form.Frame, Chart: form.Chart, Terms: terms, Mapped: l.Mapped, Hyperparameters: hyperparameters}
		var outputs [][]float64
		m.Points, outputs, m.NoiseScale = l.rows(b, observations)
		m.Outputs = make([][]float64, len(outputs[0]))
		for _, row := range outputs {
			for o, output := range row {
				m.Outputs[o] = append(m.Outputs[o], output)
			}
		}
		return m
	}
	hyperparameters := patch.Model.Hyperparameters
	if len(training) < 100 || len(b.Members)-b.Tuned > len(training)/8 || len(terms) != len(patch.Model.Terms) || !form.Chart.Same(patch.Model.Chart) {
		trial := model(resample.Evenly(training, len(terms)+maxFitted), hyperparameters)
		trial.Fit(12)
		hyperparameters, b.Tuned = trial.Hyperparameters, len(b.Members)
	}
	patch.Model = model(training, hyperparameters)
	patch.Model.Prepare()
	b.Used, b.Refitted = len(b.Members), len(b.Members)
	l.classify(b)
}

// classify teaches a basin's classifiers where the posterior is too low to model,
// and where it is excluded.
func (l *Learner) classify(b *Basin) {
	all := l.everything()
	whitened := b.Patch.Trust.Whitened(l.gather(all))
	distances := geometry.SquaredLengths(whitened)
	near := slices.DeleteFunc(all, func(i int) bool {
		return distances[i] > b.Patch.Radius*b.Patch.Radius || l.Observations[i].Scouted || l.Observations[i].Value == logspace.Zero && l.forbids(l.Observations[i].Point)
	})
	train := func(least float64) *svm.Classifier {
		labels := make([]bool, len(near))
		for k, i := range near {
			labels[k] = l.Observations[i].Value >= least
		}
		if !slices.Contains(labels, false) {
			return nil
		}
		return svm.Train(whitened.Select(near), labels, svm.Settings{C: 1e4, Gamma: 1 / float64(l.dimensions())})
	}
	b.Patch.HeightClassifier, b.Patch.ExclusionClassifier = train(b.Floor), train(b.Plateau)
}

// renew gives a basin new candidates, since its model has changed.
func (l *Learner) renew(b *Basin) {
	b.Stream, b.Awaited, b.Picks, b.candidates, l.posterior = l.newStream(), nil, nil, nil, nil
	b.Temperature = l.temperature(b)
	for _, job := range l.Queue.Jobs {
		if request := job.Owner; request.Phase == Learning && l.Basins[request.Index] == b {
			b.Awaited = append(b.Awaited, request.Point)
		}
	}
}

// review drops a basin that cannot matter, or whose top another basin models.
func (l *Learner) review(b *Basin) {
	if len(b.Errors) <= l.dimensions() {
		return // It has not yet had a chance to climb.
	}
	for _, other := range l.live() {
		if other == b {
			continue
		}
		faint := other.Best-b.Best > faintSpreads*b.Spread+l.depth(6)
		if faint || len(other.Members) >= len(b.Members) && l.foresees(other, b.Top) {
			b.Dropped = true
			return
		}
	}
}

// foresees reports whether a basin's model predicts the value of an observation that it was
// not trained on. That observation then lies on the basin's own slope.
func (l *Learner) foresees(b *Basin, index int) bool {
	value := l.Observations[index].Value
	if slices.Contains(b.Members, index) || b.Best-value > 5*(b.Best-b.Floor) || l.remoteness(b, index) > 1 {
		return false
	}
	expected := b.Patch.Model.Means(l.gather([]int{index}), 1)[0][0] + b.Patch.Offset
	// A value above what was expected is just what another mode would give.
	depth := math.Abs(b.Best - value)
	return value < expected+1+depth/10 && value > expected-1-depth
}
