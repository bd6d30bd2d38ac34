package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// A scan spans scanReach of the prior's sd each way, in at most maxScanCalls, and follows all that is within scanDepth of its top.
	scanReach, maxScanCalls, scanDepth = 5, 300, 12
	// It allows for peaks that curve this much more than any that it has seen.
	curvatureMargin = 1.5
	// Near the top its points are resolution widths apart, and a table's cells cellWidth.
	resolution, cellWidth = 1.5, 0.2
	// Over all the parameters, tables give tailShare to a Cauchy tail, and are left out where ln w would vary by under negligibleVariance.
	tailShare, negligibleVariance = 0.3, 0.01
	// A valley parts two hills if it is valleyDepth deep, and two modes if it is deepValley.
	valleyDepth, deepValley = 1, 4
)

var firstPlaces = []float64{-6, -4.1, -2.6, -1.2, 1.2, 2.6, 4.1, 6}

// scan tabulates one latent parameter's posterior at a peak, across its prior, while the others are fixed. Slight skews multiply
// over hundreds of parameters, and one parameter may have several modes. Places are in the Gaussian's widths from its mean.
type scan struct {
	Latent          int
	Mean, Width     float64
	Places, Heights []float64
	Pending         []float64
	// Alone means that the parameter interacts with no other, so that its table holds everywhere.
	Alone bool

	top []float64
}

func newScan(l *layout, peak *conditional, i int) *scan {
	s := &scan{Latent: i, Mean: l.mean(peak.Gaussian)[i], Width: math.Exp(l.logWidths(peak.Gaussian)[i]), Places: []float64{0}, Heights: []float64{peak.Height}}
	s.Pending = slices.Clone(firstPlaces)
	for _, end := range []float64{-scanReach, scanReach} {
		if place := (end - s.Mean) / s.Width; math.Abs(place) > 1+slices.Max(firstPlaces) {
			s.Pending = append(s.Pending, place)
		}
	}
	return s
}

func (s *scan) calls(*setting) int { return len(s.Pending) }

func (s *scan) position(set *setting, index int) []float64 {
	position := slices.Clone(s.top)
	position[set.Layout.Latent[s.Latent]] += s.Pending[index] * s.Width
	return position
}

// read splits each gap that could hide a high point, given a limit on the curvature (Breiman and Cutler 1993).
func (s *scan) read(_ *setting, told []answer) {
	for k, place := range s.Pending {
		at, _ := slices.BinarySearch(s.Places, place)
		s.Places, s.Heights = slices.Insert(s.Places, at, place), slices.Insert(s.Heights, at, told[k].Height)
	}
	s.Pending = nil
	top, sharpest := slices.Max(s.Heights), s.sharpest()
	for k := 1; k < len(s.Places) && len(s.Places) < maxScanCalls; k++ {
		gap, rise := s.Places[k]-s.Places[k-1], s.Heights[k]-s.Heights[k-1]
		share, depth, finest := 0.5, top-max(s.Heights[k], s.Heights[k-1]), cellWidth
		if finite(rise) {
			bulge := curvatureMargin * sharpest * gap * gap / 2
			share = min(max(0.5+rise/(2*bulge), 0), 1)
			depth = max(top-s.Heights[k-1]-share*rise-bulge*share*(1-share), 0)
			finest = (resolution + depth/4) / math.Sqrt(sharpest)
		}
		if depth < scanDepth && gap > finest {
			s.Pending = append(s.Pending, s.Places[k-1]+gap*min(max(share, 0.25), 0.75))
		}
	}
}

// curvature is the downward one at the k-th place, or NaN.
func (s *scan) curvature(k int) float64 {
	if k == 0 || k == len(s.Places)-1 || !finite(floats.Sum(s.Heights[k-1:k+2])) {
		return math.NaN()
	}
	slope := func(k int) float64 { return (s.Heights[k] - s.Heights[k-1]) / (s.Places[k] - s.Places[k-1]) }
	return 2 * (slope(k) - slope(k+1)) / (s.Places[k+1] - s.Places[k-1])
}

// sharpest is the greatest curvature of any hill.
func (s *scan) sharpest() float64 {
	most := 1.0
	for _, k := range hills(s.Heights) {
		// Beside a cliff, such as an exponential's, it says nothing of the hill.
		if c := s.curvature(k); c > most && s.Heights[k]-min(s.Heights[k-1], s.Heights[k+1]) < scanDepth {
			most = c
		}
	}
	return most
}

func hills(heights []float64) (tops []int) { return modes.Hills(heights, valleyDepth) }

// farHills are the values at the tops of other hills that hold some mass, beyond valleys that no chain would cross.
func (s *scan) farHills() (values []float64) {
	home := slices.Index(s.Places, 0)
	for _, k := range hills(s.Heights) {
		if s.Heights[k] > s.Heights[home]-peakDepth && slices.Min(s.Heights[min(k, home):max(k, home)+1]) < s.Heights[k]-deepValley {
			values = append(values, s.Mean+s.Places[k]*s.Width)
		}
	}
	return values
}

// higher is the value at another hill's top, if that is well above where the scan began.
func (s *scan) higher() (value float64, found bool) {
	best, start := floats.MaxIdx(s.Heights), slices.Index(s.Places, 0)
	return s.Mean + s.Places[best]*s.Width, s.Heights[best] > s.Heights[start]+valleyDepth
}

// table maps the whitened parameter to a standard normal, or is empty if it is one. There are n latent parameters.
func (s *scan) table(n int) proposal.MarginalMap {
	edges, middles, masses, deviations := s.cells()
	floats.Scale(1/floats.Sum(masses), masses)
	if _, variance := stat.PopMeanVariance(deviations, masses); variance < negligibleVariance/float64(n) {
		return proposal.MarginalMap{}
	}
	mean, sd := stat.PopMeanStdDev(middles, masses)
	share := tailShare / float64(n)
	below := func(place float64) float64 { return share * (0.5 + math.Atan((place-mean)/(2*sd))/math.Pi) }
	table, sum := proposal.MarginalMap{From: edges}, 0.0
	for k, edge := range edges {
		table.To = append(table.To, geometry.Probit(min((1-share)*sum+below(edge), 1-1e-15)))
		if k > 0 {
			table.To[k] = max(table.To[k], table.To[k-1]+1e-12)
		}
		if k < len(masses) {
			sum += masses[k]
		}
	}
	return table
}

// cells cut up the scan by parabolas. Each has its mass, and its height over a standard normal's.
func (s *scan) cells() (edges, middles, masses, deviations []float64) {
	top, sharpest := slices.Max(s.Heights), s.sharpest()
	edges = []float64{s.Places[0]}
	for k := 1; k < len(s.Places); k++ {
		gap, count := s.Places[k]-s.Places[k-1], 1.0
		if max(s.Heights[k-1], s.Heights[k]) > top-scanDepth {
			count = min(math.Ceil(gap*math.Sqrt(sharpest)/cellWidth), 16)
		}
		curvature := mildMean(s.curvature(k-1), s.curvature(k))
		for cell := range int(count) {
			share := (float64(cell) + 0.5) / count
			height := (1-share)*s.Heights[k-1] + share*s.Heights[k]
			if !finite(height) { // The wall is somewhere in the gap.
				height = max(s.Heights[k-1], s.Heights[k], top-1000) - gap
			}
			height = min(height+curvature*gap*gap*share*(1-share)/2, max(s.Heights[k-1], s.Heights[k], top-1000)+1) - top
			middle := s.Places[k-1] + share*gap
			edges, middles = append(edges, middle+gap/count/2), append(middles, middle)
			masses, deviations = append(masses, math.Exp(height)*gap/count), append(deviations, max(height, -1000)+middle*middle/2)
		}
	}
	return edges, middles, masses, deviations
}

// mildMean is the harmonic mean of two curvatures of one sign, which a cliff at one end cannot spoil.
func mildMean(a, b float64) float64 {
	if !(a*b > 0) {
		return 0
	}
	return 2 * a * b / (a + b)
}
