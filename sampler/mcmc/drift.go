package mcmc

import (
	"math"
	"slices"
)

const (
	// A stretch of walks has drifted once its scores, less driftSlack each, sum to driftAlarm (Page's
	// test). Chance does that about once in 100,000 tallies. From driftWarning on, walks are lengthened.
	driftSlack, driftWarning, driftAlarm = 0.5, 3, 10
	// harmlessMemory is the correlation of ends with starts below which walks catch up at once.
	harmlessMemory = 0.5
)

// Drift tells where walks have not kept up with the contour.
//
// Walks that start from a fair sample go nowhere on average, however short they are. If they
// keep going one way, the live points have fallen behind, and the evidence comes out too low.
// The rank test misses that, since a walk may well forget its likelihood and not its place.
// A high correlation of ends with starts is no proof: it is harmless where the sample is fair.
type Drift struct {
	// Score is the sum for the present stretch, and Peak the highest that it has been.
	Score, Peak float64
	// Open is the fall in log-volume that the stretch has covered, and is not yet in Behind.
	Open float64
	// Behind is the fall in log-volume over all the stretches that drifted.
	Behind float64
}

func (d *Drift) add(t *WalkTally, livePoints int) {
	d.Score, d.Open = d.Score+t.drift()-driftSlack, d.Open+t.Walks/float64(livePoints)
	switch {
	case d.Score <= 0:
		*d = Drift{Behind: d.Behind}
	case d.Score > max(d.Peak, driftAlarm):
		d.Peak, d.Open, d.Behind = d.Score, 0, d.Behind+d.Open
	}
}

// drift is the walks' mean displacement along the heading, in its standard errors.
func (t *WalkTally) drift() float64 {
	squares := t.Along.squaredSteps()
	if !(squares > 0) || t.Along.correlation(t.Walks) < harmlessMemory {
		return 0
	}
	return (t.Along.End - t.Along.Start) / math.Sqrt(squares)
}

// heading is the direction in which the next walks are likeliest to drift: that of
// the last ones, along the axes that they were slow to forget.
func (t *WalkTally) heading(earlier []float64) []float64 {
	heading := slices.Clone(earlier)
	for j := range heading {
		s := &t.Ends[j]
		heading[j] /= 2
		if squares, memory := s.squaredSteps(), s.correlation(t.Walks); squares > 0 && memory > 0 {
			heading[j] += memory * memory * (s.End - s.Start) / squares
		}
	}
	return heading
}
