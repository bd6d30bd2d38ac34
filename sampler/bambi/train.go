package bambi

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/nested"
)

const (
	// Networks are trained each time the log-volume falls by this much.
	retrainShrinkage = 0.7
	// A network stays in use for this much, if none better comes.
	lifetime = 1.2
	// It must not dismiss more of its own points than this. They may be a small mode.
	maxDismissed = 0.005
	// They learn from at most maxTraining of the last recentCalls true calls that
	// lie within reach of their mode's ellipsoids, in squared radii.
	maxTraining = 800
	recentCalls = 6000
	reach       = 1.7
	// Values are compressed only this many ranges down. A ridge is smoother raw.
	linearSpan = 15
	// The holdout share of a network's points tests it. Under minHeldOut near the contour are no test.
	holdout, minHeldOut = 0.15, 8
	// After maxFutile trainings in a row that passed no network, there are no extra ones.
	maxFutile = 6
	// Networks are kept for later runs each time the log-volume falls by this much.
	archiveShrinkage = 1.3
)

// Job is a training under way. It takes effect at a fixed point of the run,
// however long it takes, so that timing changes nothing.
type Job struct {
	Sets             []TrainingSet // One for each mode.
	Due              int           // A count of the inner run's told points.
	Level, Tolerance float64

	wait func() []trained
}

// TrainingSet is what one network is to learn.
type TrainingSet struct {
	Group   int
	Numbers []int // Of true calls.
	// The range runs from Floor up to about Scale above it.
	Floor, Scale float64
	Seed         uint64
	Iterations   int
}

// trained is a range with its errors on held-out points.
type trained struct {
	*emulator.Range
	logLikes, errors []float64
	// dismissed is the share of all its points within the range that it puts far below.
	dismissed float64
}

// errorsAbove sums the squared errors at the held-out points above a level, and counts them.
func (t *trained) errorsAbove(level float64) (squares, count float64) {
	for i, logLike := range t.logLikes {
		if logLike > level {
			squares, count = squares+t.errors[i]*t.errors[i], count+1
		}
	}
	return squares, count
}

// train starts and collects the trainings.
func (s *Screen) train(explorer *nested.Explorer) {
	if job := s.Job; job != nil && s.Mixed.Told() >= job.Due {
		s.adopt(job)
	}
	// Networks that leave many calls to the likelihood get a few more tries.
	shrinkage := math.Abs(explorer.LogVolume - s.TrainedAt)
	lacking := s.history.Told()-s.CallsAtTraining > explorer.LivePoints/5 && shrinkage > retrainShrinkage/5 && s.Futile < maxFutile
	if s.Job != nil || !(s.Top > s.Level) || shrinkage < retrainShrinkage && !lacking {
		return
	}
	s.Trainings++
	s.Job = &Job{Sets: s.trainingSets(explorer), Due: s.Mixed.Told() + explorer.LivePoints/16, Level: s.Level, Tolerance: s.tolerance()}
	s.TrainedAt, s.CallsAtTraining = explorer.LogVolume, s.history.Told()
	s.launch(s.Job)
}

// launch trains in the background, on copies of the data.
func (s *Screen) launch(job *Job) {
	data := make([]*sampler.History, len(job.Sets))
	for k, training := range job.Sets {
		data[k] = s.history.Select(training.Numbers)
	}
	axes, sets := s.Axes, job.Sets
	job.wait = sync.OnceValue(func() []trained {
		results := make([]trained, len(sets))
		linalg.Each(len(sets), func(k int) { results[k] = learn(axes, sets[k], data[k]) })
		return results
	})
	go func() {
		defer func() { _ = recover() }() // OnceValue raises a panic again for whoever waits.
		job.wait()
	}()
}

// adopt is the switch-over test: a network takes over if it predicts held-out
// points near the contour within the tolerance.
func (s *Screen) adopt(job *Job) {
	if job.wait == nil { // It was under way when the run was saved.
		s.launch(job)
	}
	s.Futile++
	archiving := len(s.Archive) == 0 || math.Abs(s.TrainedAt-s.ArchivedAt) > archiveShrinkage
	if archiving {
		s.ArchivedAt = s.TrainedAt
	}
	for k, t := range job.wait() {
		if t.Range == nil {
			continue
		}
		squares, count := t.errorsAbove(job.Level - 3*job.Tolerance)
		if count >= minHeldOut && squares < count*job.Tolerance*job.Tolerance && t.dismissed < maxDismissed {
			if s.Active == nil {
				s.Active = map[int]*ActiveNetwork{}
			}
			networks := emulator.Networks{Warp: sampler.OpenAxes(s.Axes), Ranges: []*emulator.Range{t.Range}}
			s.Active[job.Sets[k].Group] = &ActiveNetwork{networks, s.TrainedAt - lifetime}
			s.AuditFailures, s.Futile = 0, 0
		}
		if archiving {
			archived := *t.Range
			archived.Ceiling = archived.Offset
			s.Archive = append(s.Archive, &archived)
		}
	}
	s.Job = nil
}

// trainingSets shares the recent true calls among the modes.
func (s *Screen) trainingSets(explorer *nested.Explorer) []TrainingSet {
	ellipsoids, owners := explorer.ActiveEllipsoids()
	numbers := resample.Indices(max(s.history.Told()-recentCalls, 0), s.history.Told())
	slices.Reverse(numbers)
	members := make([][]int, len(explorer.Groups))
	nearest, distances := bound.NearestDistances(ellipsoids, s.history.Gather(numbers))
	for i, number := range numbers {
		if id := owners[nearest[i]]; distances[i] < reach {
			members[id] = append(members[id], number)
		}
	}
	var sets []TrainingSet
	for id, all := range members {
		if kept := resample.Evenly(all, maxTraining); len(kept) >= fewestPoints(len(s.Axes)) {
			seed := s.Seed + s.Trainings<<32 + uint64(id)
			sets = append(sets, TrainingSet{Group: id, Numbers: kept, Floor: s.Level, Scale: s.Top - s.Level, Seed: seed, Iterations: 70})
		}
	}
	return sets
}

func fewestPoints(d int) int { return 40 + 15*d }

// learn trains one range. Its Range is nil if the data do not allow one.
func learn(axes []sampler.Axis, training TrainingSet, data *sampler.History) trained {
	d, allowed := len(axes), make([]bool, data.Told())
	var good []int
	for i := range allowed {
		allowed[i] = data.Allowed(i)
		if allowed[i] {
			good = append(good, i)
		}
	}
	if len(good) < fewestPoints(d) {
		return trained{}
	}
	warped, _ := emulator.Warp(sampler.OpenAxes(axes)).Forward(linalg.PointsOf(data.Points, d))
	r := &emulator.Range{
		Frame:  gp.NewFrame(warped.Select(good), nil, sampler.PeriodicAxes(axes)),
		Offset: training.Floor + training.Scale, Scale: linearSpan * training.Scale, Floor: training.Floor, Ceiling: math.Inf(1),
	}
	whitened := r.Frame.Whitened(warped)
	r.Radius = 1.2 * math.Sqrt(floats.Max(geometry.SquaredLengths(whitened)))
	if len(good) < len(allowed) {
		r.ExclusionClassifier = svm.Train(whitened, allowed, svm.Settings{C: 1e5, Gamma: 0.5 / float64(d)})
	}

	set := nn.Data{Inputs: emulator.Rows(whitened.Select(good)), Targets: linalg.NewMatrix(len(good), 1)}
	for k, i := range good {
		// Points well below the range need only be known to be so.
		depth := min(max(r.Offset-data.LogLikes[i], 0)/training.Scale, 1000)
		set.Targets.Row(k)[0] = math.Asinh(max(data.LogLikes[i]-r.Offset, -1000*training.Scale) / r.Scale)
		set.Weights = append(set.Weights, (1+depth*depth/(linearSpan*linearSpan))/(1+depth*depth))
	}
	config := nn.Config{
		Hidden: []int{min(12+4*d, 48)}, Scaling: nn.ScaleCommon, Holdout: holdout, Starts: 1,
		Iterations: training.Iterations, Patience: training.Iterations / 4, Seed: training.Seed,
	}
	network, report, err := nn.Train(set, config)
	if err != nil {
		return trained{}
	}
	r.Network = network
	if data.DerivedCount > 0 {
		set.Targets = linalg.NewMatrix(len(good), data.DerivedCount)
		for k, i := range good {
			copy(set.Targets.Row(k), data.DerivedAt(i))
		}
		r.Derived, _, _ = nn.Train(set, config) // Nil if a value is not finite.
	}

	t := trained{Range: r}
	alone := emulator.Networks{Warp: sampler.OpenAxes(axes), Ranges: []*emulator.Range{r}}
	predicted := alone.LogLikes(data.Gather(good))
	for _, k := range report.HeldOut {
		truth := data.LogLikes[good[k]]
		t.logLikes, t.errors = append(t.logLikes, truth), append(t.errors, min(math.Abs(predicted[k]-truth), training.Scale))
	}
	within := 1.0
	for k, i := range good {
		if data.LogLikes[i] > training.Floor+training.Scale/4 {
			within++
			if predicted[k] < training.Floor-training.Scale/4 {
				t.dismissed++
			}
		}
	}
	t.dismissed /= within
	return t
}
