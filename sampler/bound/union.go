package bound

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

// drawBlock is how many candidates are tested against the ellipsoids at once.
const drawBlock = 64

// Union is the part of the unit cube that lies in any of its ellipsoids.
type Union struct {
	Ellipsoids []Ellipsoid
	// Candidates come from the ellipsoids, picked by these cumulative shares of
	// their volume, or from the box from Low to High if that is smaller.
	Shares    []float64
	Low, High []float64
	// LogEnvelope is the volume that candidates come from, and Hits over Tries
	// is the share of it that the union has been found to fill.
	LogEnvelope float64
	Tries, Hits int
}

// Scratch is the working memory of a Union's methods.
type Scratch struct {
	points    linalg.Points
	distances []float64
	counts    []int
}

// NewUnion takes ownership of the ellipsoids.
func NewUnion(ellipsoids []Ellipsoid) Union {
	d := len(ellipsoids[0].Center)
	u := Union{Ellipsoids: ellipsoids, LogEnvelope: LogTotalVolume(ellipsoids)}
	low, high := slices.Repeat([]float64{1}, d), make([]float64, d)
	for _, e := range ellipsoids {
		for j, center := range e.Center {
			from, to := center-e.HalfWidth(j), center+e.HalfWidth(j)
			if (from < 0 || to > 1) && slices.Contains(e.Periodic, j) {
				from, to = 0, 1
			}
			low[j], high[j] = min(low[j], max(from, 0)), max(high[j], min(to, 1))
		}
	}
	logBox := 0.0
	for j := range low {
		logBox += math.Log(high[j] - low[j])
	}
	if logBox <= u.LogEnvelope {
		u.Low, u.High, u.LogEnvelope = low, high, logBox
		return u
	}
	share := 0.0
	for _, e := range ellipsoids {
		share += math.Exp(e.LogVolume - u.LogEnvelope)
		u.Shares = append(u.Shares, share)
	}
	return u
}

// LogVolume is a Monte Carlo estimate, from the draws made so far.
func (u *Union) LogVolume() float64 {
	return u.LogEnvelope + math.Log(float64(u.Hits)/float64(u.Tries))
}

// Draw overwrites dst with one or more uniform draws, row by row.
func (u *Union) Draw(dst []float64, random *rand.Rand, scratch *Scratch) []float64 {
	d := len(u.Ellipsoids[0].Center)
	dst = slices.Grow(dst[:0], drawBlock*d)[:drawBlock*d]
	for {
		scratch.points.Resize(d, drawBlock)
		for i := range drawBlock {
			candidate := dst[i*d : (i+1)*d]
			for u.Tries++; !u.candidate(candidate, random); {
				u.Tries++
			}
			scratch.points.Set(i, candidate)
		}
		kept := 0
		for i, count := range u.Count(&scratch.points, scratch) {
			// A point in n ellipsoids was n times as likely to be picked.
			if u.Shares == nil && count > 0 || u.Shares != nil && (count <= 1 || random.IntN(count) == 0) {
				copy(dst[kept*d:], dst[i*d:(i+1)*d])
				kept++
			}
		}
		u.Hits += kept
		if kept > 0 {
			return dst[:kept*d]
		}
	}
}

func (u *Union) candidate(dst []float64, random *rand.Rand) bool {
	if u.Shares != nil {
		return u.Ellipsoids[resample.Pick(u.Shares, random.Float64())].Draw(dst, random)
	}
	for j, low := range u.Low {
		dst[j] = low + random.Float64()*(u.High[j]-low)
	}
	return geometry.InCube(dst)
}

// Count returns how many ellipsoids hold each point. The slice is valid until
// the scratch is used again.
func (u *Union) Count(points *linalg.Points, scratch *Scratch) []int {
	scratch.distances = points.Vector(scratch.distances)
	scratch.counts = slices.Grow(scratch.counts[:0], points.Count)[:points.Count]
	counts := scratch.counts
	clear(counts)
	for k := range u.Ellipsoids {
		for i, distance := range u.Ellipsoids[k].Distances(scratch.distances, points)[:len(counts)] {
			inside := 0 // Counted without a branch, which would be mispredicted.
			if distance <= 1 {
				inside = 1
			}
			counts[i] += inside
		}
	}
	return counts
}
