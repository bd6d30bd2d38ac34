package format1

import (
	"math"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// walked is the source of a point that a chain asked for.
const walked = foreign + 1

// Chains makes live points by walking from others. Many chains take turns, each
// with one point out. They are merged in the order that they began, since those
// that finish first are not a fair sample.
type Chains struct {
	InProcess int
	Legs      []Leg
}

// Leg is the part of the history that was asked under one plan.
type Leg struct {
	First      int
	LogDensity float64
}

// logNegligible is the share of the evidence below which a mode is neither
// followed nor reported.
const logNegligible = -9

// Climb is a small nested run that follows one group to its maximum. Its draws
// are uniform in known bounds, so importance nested sampling can use them.
type Climb struct {
	Members []int
	Bounds  []int
}

// logFloor is the local evidence below which a mode does not matter.
func (e *Explorer) logFloor(logEvidence float64) float64 {
	return min(logEvidence+logNegligible, e.Settings.ModeFloor)
}

// climbedEllipsoid is the smallest bound of a group's climb that encloses a contour.
func (e *Explorer) climbedEllipsoid(g *Group, logLike float64) []Ellipsoid {
	last := g.Climb.Bounds[0]
	for _, b := range g.Climb.Bounds {
		if e.Bounds[b].LogLike <= logLike {
			last = b
		}
	}
	return e.Bounds[last].Ellipsoids
}

// Point is a point that is or was live.
type Point struct {
	Number  int
	LogLike float64
	Born    int32
	Alive   int32
}

// Contour is the bookkeeping of nested sampling, whatever draws its points.
//
// Points that tie for the lowest likelihood die together, with the live count
// falling by one each time (Fowlie, Handley and Su, arXiv:2010.13884). They do
// so only once enough points beat them, so that the shrinkage across a plateau
// comes from hits over draws. Without ties this is the usual rule.
type Contour struct {
	Lowest      []Point
	Higher      []Point
	Dead        []Point
	LogVolume   float64
	LogEvidence float64
	BestLogLike float64
}

func (c *Contour) live() int { return len(c.Lowest) + len(c.Higher) }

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

// Count takes a draw from a bound into the sums, if the point is one.
func (e *Explorer) Count(number int) {
	if number < e.First || number >= e.End() || e.Sources[number-e.First] < 0 {
		return
	}
	from, logLike := &e.Bounds[e.Sources[number-e.First]], logspace.Zero
	if e.history.Allowed(number) {
		logLike = e.history.LogLikes[number]
	}
	from.Calls++
	if from.Group < 0 && e.Stage != sampler.Finished && e.admit(number, logLike) {
		e.advance(e.Wanted, e.history.Dimensions)
	}
}

// MaxTies is how many draws must find nothing higher before a likelihood is
// taken to be constant, or excluded everywhere.
const MaxTies = 100_000

// foreign is the source of a point that another stage asked for.
const foreign = math.MinInt32

// nestedSettings fix the course of an exploration.
type nestedSettings struct {
	Axes               []sampler.Axis
	LivePoints         int
	ConstantEfficiency bool
	ModeFloor          float64
}

// Explorer is one exploration. It owns the points of the history from First on,
// until it has finished.
type Explorer struct {
	Settings nestedSettings
	First    int
	Sources  []int32
	Contour
	Wanted             int
	Bounds             []Bound
	Chains             *Chains
	Groups             []Group
	Splits             []Split
	Stage              sampler.Stage
	Shortfall, Failure string
	history            *sampler.History
	survey             *nestedSurvey
}

// Bound is a region that was drawn from uniformly.
type Bound struct {
	Union
	Calls   int
	LogLike float64
	Group   int
}

// Attach gives a restored explorer its history, or tells it that values in the
// history have changed.
func (e *Explorer) Attach(history *sampler.History) { e.history, e.survey = history, nil }

// Calls is how many of the told points are draws of the explorer's.
func (e *Explorer) Calls() int {
	calls := 0
	for b := range e.Bounds {
		calls += e.Bounds[b].Calls
	}
	return calls
}

// End is the number after the explorer's last point.
func (e *Explorer) End() int { return e.First + len(e.Sources) }
