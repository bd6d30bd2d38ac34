package nested

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
)

// Point is a point that is or was live.
type Point struct {
	Number  int
	LogLike float64
	Born    int32 // How many had died when it became live.
	Alive   int32 // How many were live when it died.
}

// Contour is the bookkeeping of nested sampling, whatever draws its points.
//
// Points that tie for the lowest likelihood die together, with the live count
// falling by one each time (Fowlie, Handley and Su, arXiv:2010.13884). They do
// so only once enough points beat them, so that the shrinkage across a plateau
// comes from hits over draws. Without ties this is the usual rule.
type Contour struct {
	Lowest []Point // The live points of least likelihood.
	Higher []Point // The others, as a heap.
	Dead   []Point

	LogVolume   float64 // Of the prior inside the contour.
	LogEvidence float64 // Of the dead points.
	BestLogLike float64
}

func (c *Contour) live() int { return len(c.Lowest) + len(c.Higher) }

// numbersAbove lists the points whose likelihood is above a level.
func numbersAbove(level float64, lists ...[]Point) (numbers []int) {
	for _, point := range slices.Concat(lists...) {
		if point.LogLike > level {
			numbers = append(numbers, point.Number)
		}
	}
	return numbers
}

// logVolumes returns the log-volume inside the contour before each death, and after the last.
func (c *Contour) logVolumes() []float64 {
	logVolumes := make([]float64, len(c.Dead)+1)
	for i, point := range c.Dead {
		logVolumes[i+1] = logVolumes[i] - 1/float64(point.Alive)
	}
	return logVolumes
}

// level is the likelihood of the last point to die.
func (c *Contour) level() float64 {
	if len(c.Dead) == 0 {
		return logspace.Zero
	}
	return c.Dead[len(c.Dead)-1].LogLike
}

// admit makes a point live if it is inside the contour. Until one has died,
// every point is, so that excluded volume is counted.
func (c *Contour) admit(number int, logLike float64) bool {
	if len(c.Dead) > 0 && logLike <= c.level() {
		return false
	}
	point := Point{Number: number, LogLike: logLike, Born: int32(len(c.Dead))}
	c.BestLogLike = max(c.BestLogLike, logLike)
	if len(c.Lowest) > 0 && logLike > c.Lowest[0].LogLike {
		c.push(point)
		return true
	}
	if len(c.Lowest) > 0 && logLike < c.Lowest[0].LogLike {
		for _, displaced := range c.Lowest {
			c.push(displaced)
		}
		c.Lowest = c.Lowest[:0]
	}
	c.Lowest = append(c.Lowest, point)
	return true
}

// advance removes the lowest points while enough others would be left.
func (c *Contour) advance(livePoints, dimensions int) {
	for len(c.Higher) >= c.survivorsNeeded(livePoints, dimensions) {
		for i, point := range c.Lowest {
			point.Alive = int32(c.live() - i)
			c.LogEvidence = logspace.Add(c.LogEvidence, point.LogLike+logPriorMass(c.LogVolume, point.Alive))
			c.LogVolume -= 1 / float64(point.Alive)
			c.Dead = append(c.Dead, point)
		}
		c.Lowest = append(c.Lowest[:0], c.pop())
		for len(c.Higher) > 0 && c.Higher[0].LogLike == c.Lowest[0].LogLike {
			c.Lowest = append(c.Lowest, c.pop())
		}
	}
}

// survivorsNeeded falls as ties mount. Where little of a bound beats a plateau,
// it is far cheaper to fit a new bound to a few points and refill from that.
func (c *Contour) survivorsNeeded(livePoints, dimensions int) int {
	switch ties := len(c.Lowest); {
	case ties >= max(MaxTies, 20*livePoints):
		return 1
	case ties >= 20*livePoints:
		return min(livePoints-1, 40+5*dimensions)
	default:
		return livePoints - 1
	}
}

// flat reports that the live points tie and that nothing higher has turned up.
// A plateau that fills the prior gets the longer search, since codes often
// return a constant to mean "excluded".
func (c *Contour) flat(livePoints int) bool {
	draws := 10 * livePoints
	if len(c.Dead) == 0 {
		draws = max(draws, MaxTies)
	}
	return len(c.Higher) == 0 && len(c.Lowest) >= draws
}

// logPriorMass is the volume that is lost when one of the live points dies.
func logPriorMass(logVolume float64, alive int32) float64 {
	return logVolume + math.Log(-math.Expm1(-1/float64(alive)))
}

func (c *Contour) logLiveEvidence() float64 {
	if c.BestLogLike == logspace.Zero {
		return logspace.Zero
	}
	sum := float64(len(c.Lowest)) * math.Exp(c.Lowest[0].LogLike-c.BestLogLike)
	for _, point := range c.Higher {
		sum += math.Exp(point.LogLike - c.BestLogLike)
	}
	return c.BestLogLike + c.LogVolume + math.Log(sum/float64(c.live()))
}

// push and pop are written out because container/heap allocates for each point.
func (c *Contour) push(point Point) {
	c.Higher = append(c.Higher, point)
	i := len(c.Higher) - 1
	for ; i > 0 && c.Higher[(i-1)/2].LogLike > point.LogLike; i = (i - 1) / 2 {
		c.Higher[i] = c.Higher[(i-1)/2]
	}
	c.Higher[i] = point
}

func (c *Contour) pop() Point {
	heap, n := c.Higher, len(c.Higher)-1
	lowest, moved := heap[0], heap[n]
	i := 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].LogLike < heap[child].LogLike {
			child++
		}
		if heap[child].LogLike >= moved.LogLike {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = moved
	c.Higher = heap[:n]
	return lowest
}
