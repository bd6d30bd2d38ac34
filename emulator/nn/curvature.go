package nn

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// A curvature is the Gauss-Newton matrix G = JᵀHJ of an objective's misfit,
// estimated on a batch, where H is the Hessian with respect to the last layer's sums.
type curvature struct {
	*objective
	weights []float64
	batch   batch
	passes  []*pass
}

// curvatureAt keeps the weights, which must not change until it is released.
func (o *objective) curvatureAt(weights []float64, b batch) *curvature {
	c := &curvature{o, weights, b, make([]*pass, len(b))}
	each(len(b), func(i int) { c.passes[i] = b[i].run(o.net, weights) })
	return c
}

func (c *curvature) release() {
	for _, p := range c.passes {
		p.release()
	}
}

// total is a sum over the batch, scaled to the whole training set.
func (c *curvature) total(dst []float64, work int, add func(sum []float64, p *pass, i int)) {
	c.sum(dst, len(c.batch), work, func(sum []float64, i int) { add(sum, c.passes[i], i) })
	if scale := c.points / c.batch.points(); scale != 1 {
		floats.Scale(scale, dst)
	}
}

// product sets dst to G times a direction, without forming G (Schraudolph 2002).
func (c *curvature) product(dst, direction []float64) {
	c.total(dst, 4*len(dst), func(sum []float64, p *pass, i int) {
		p.tangent(c.weights, direction)
		c.curve(p, c.batch[i])
		p.addGradient(sum, c.weights)
	})
}

// diagonal sets dst to an unbiased estimate of G's diagonal.
func (c *curvature) diagonal(dst []float64, seed uint64) {
	c.shake(dst, seed, (*pass).addSquaredGradients)
}

// draw sets dst to a random vector of covariance G.
func (c *curvature) draw(dst []float64, seed uint64) {
	c.shake(dst, seed, (*pass).addGradient)
	floats.Scale(math.Sqrt(c.batch.points()/c.points), dst)
}

// shake sums what add makes of random output deltas of covariance H.
func (c *curvature) shake(dst []float64, seed uint64, add func(p *pass, sum, weights []float64)) {
	c.total(dst, 2*len(dst), func(sum []float64, p *pass, i int) {
		randomSigns(p.outputDeltas().Data, 1, rand.New(rand.NewPCG(seed, uint64(i))))
		c.curveRoot(p, c.batch[i])
		add(p, sum, c.weights)
	})
}

func randomSigns(x []float64, size float64, rng *rand.Rand) {
	for i := range x {
		x[i] = size * (float64(rng.Uint64()&2) - 1)
	}
}

// stripeColumns is the width of the strips in which a triangle is multiplied.
const stripeColumns = 48

// matrix sets the lower triangle of a dense dst to that of G.
func (c *curvature) matrix(dst linalg.Matrix) {
	order := dst.Rows
	c.total(dst.Data, order*order/2, func(sum []float64, p *pass, i int) {
		// The Jacobian is the largest thing here, so all the blocks of a lane share one.
		borrowed := passes.Get().(*pass)
		p.spare, borrowed.spare = borrowed.spare, p.spare
		for k := range c.net.OutputCount() {
			p.selectOutput(k)
			c.curveRoot(p, c.batch[i])
			addSquare(dense(order, order, sum), p.jacobian(c.weights))
		}
		p.spare, borrowed.spare = borrowed.spare, p.spare
		passes.Put(borrowed)
	})
}

// addSquare adds AAᵀ to the lower triangle of dst, and spoils some of the rest.
func addSquare(dst, a linalg.Matrix) {
	for from := 0; from < a.Rows; from += stripeColumns {
		to := min(from+stripeColumns, a.Rows)
		linalg.Mul(dst.Slice(from, a.Rows, from, to), 1, rowsFrom(a, from), false, a.Slice(from, to, 0, a.Cols), true, 1)
	}
}

// bend sets dst to the gradient of the misfit that a step adds by moving the
// outputs along a curve, and not the straight line that G assumes. It is not for classes.
func (c *curvature) bend(dst, step, stepped []float64) {
	c.total(dst, 5*len(dst), func(sum []float64, p *pass, i int) {
		moved := c.batch[i].run(c.net, stepped)
		defer moved.release()
		p.tangent(c.weights, step)
		deltas, before := p.outputDeltas().Data, p.outputs().Data
		for j, after := range moved.outputs().Data {
			deltas[j] = after - before[j] - deltas[j]
		}
		c.curve(p, c.batch[i])
		p.addGradient(sum, c.weights)
	})
}
