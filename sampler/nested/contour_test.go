package nested

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/logspace"
)

// descend runs nested sampling on ln L = -x/width for x in (0, 1), with exact
// draws from the given share of each contour.
func descend(random *rand.Rand, livePoints int, width, share float64) *Contour {
	c := &Contour{LogEvidence: logspace.Zero, BestLogLike: logspace.Zero}
	for number := 0; len(c.Dead) == 0 || c.BestLogLike+c.LogVolume > c.LogEvidence-1; number++ {
		c.admit(number, -random.Float64()*min(1, -c.level()*width*share)/width)
		c.advance(livePoints, 1)
	}
	return c
}

func TestNestedErrorMatchesScatter(t *testing.T) {
	const runs, width = 400, 1e-4
	random := rand.New(rand.NewPCG(1, 1))
	pulls, rejected := make([]float64, runs), 0
	for i := range pulls {
		c := descend(random, 100, width, 1)
		estimate := c.Estimate()
		pulls[i] = (estimate.LogEvidence - math.Log(width)) / estimate.Error
		if c.RankPValue() < 0.05 {
			rejected++
		}
	}
	if mean, sd := stat.MeanStdDev(pulls, nil); math.Abs(mean) > 4/math.Sqrt(runs) || math.Abs(sd-1) > 4/math.Sqrt(2*runs) {
		t.Errorf("pulls are %.2f ± %.2f, want 0 ± 1", mean, sd)
	}
	if limit := 0.05*runs + 4*math.Sqrt(0.05*runs); float64(rejected) > limit {
		t.Errorf("the rank test rejects %d of %d exact runs at the 5%% level", rejected, runs)
	}
}

func TestRankTestCatchesATightBound(t *testing.T) {
	if p := descend(rand.New(rand.NewPCG(1, 1)), 500, 1e-6, 0.9).RankPValue(); p > minRankPValue {
		t.Errorf("p = %v for a bound that misses a tenth of the contour", p)
	}
}
