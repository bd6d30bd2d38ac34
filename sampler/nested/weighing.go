package nested

import (
	"math"
	"slices"
	"sort"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// UsedMCMC reports whether chains made any live points. Their steps have no known
// density, so the posterior then rests on the nested weights.
func (e *Explorer) UsedMCMC() bool { return e.Chains != nil }

// AllCalls is what an exploration that has walked has cost.
func (e *Explorer) AllCalls() float64 { return float64(e.Sources.Count + e.Chains.InProcess) }

// ESS is that of INS.
func (e *Explorer) ESS() float64 {
	_, ess := logspace.SumAndESS(e.INS().LogWeights)
	return ess
}

// fairPoints returns, in order, the allowed points that are or were live, and the
// draws of the climbs.
func (e *Explorer) fairPoints() []int {
	numbers := numbersAbove(sampler.HighestPenalty, e.Dead, e.Lowest, e.Higher)
	for number, source := range e.uniformDraws {
		if e.Bounds[source].Group >= 0 && e.history.Allowed(number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// logLiveDensity returns the points that were ever live, per unit volume, at the
// likelihood of each of the given points.
func (e *Explorer) logLiveDensity(numbers []int) []float64 {
	logVolumes, logDensities := e.logVolumes(), make([]float64, len(numbers))
	for i, number := range numbers {
		logLike := e.history.LogLikes[number]
		from := sort.Search(len(e.Dead), func(k int) bool { return e.Dead[k].LogLike >= logLike })
		if from == len(e.Dead) {
			logDensities[i] = math.Log(float64(e.live())) - e.LogVolume
			continue
		}
		// Points that tie share their plateau equally.
		to := sort.Search(len(e.Dead), func(k int) bool { return e.Dead[k].LogLike > e.Dead[from].LogLike })
		logDensities[i] = math.Log(float64(to-from)/-math.Expm1(logVolumes[to]-logVolumes[from])) - logVolumes[from]
	}
	return logDensities
}

// LogDensity returns the density of the weighted points at each allowed point.
func (e *Explorer) LogDensity(numbers []int) []float64 {
	if !e.UsedMCMC() {
		return e.logDrawDensity(numbers, e.logDensities())
	}
	climbs := e.logDensities()
	for b := range climbs {
		if e.Bounds[b].Group < 0 {
			climbs[b] = logspace.Zero
		}
	}
	logDensities := e.logDrawDensity(numbers, climbs)
	for i, logLive := range e.logLiveDensity(numbers) {
		logDensities[i] = logspace.Add(logDensities[i], logLive)
	}
	return logDensities
}

// LogCallDensity returns the calls per unit volume at each point, allowed or not.
// For the steps of chains it is rough: the density inside their contour.
func (e *Explorer) LogCallDensity(numbers []int) []float64 {
	logDensities := e.logDrawDensity(numbers, e.logDensities())
	for i, number := range numbers {
		if number >= e.First && number < e.End() && e.Sources.at(number-e.First) == walked {
			segments := e.Chains.Segments
			segment := sort.Search(len(segments), func(k int) bool { return segments[k].First > number }) - 1
			logDensities[i] = logspace.Add(logDensities[i], segments[segment].LogDensity)
		}
	}
	return logDensities
}
