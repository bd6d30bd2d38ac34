package nn

import (
	"sync"

	"github.com/nestling/nestling/internal/linalg"
)

// blockPoints is how many points go through the layers at once. It is a multiple
// of the kernels' widths, and not a power of two, which would crowd the cache.
const blockPoints = 240

// A pass holds a block of points on its way through a network. Its matrices have
// a row for each unit and a column for each point, so that the kernels' vectors
// are full however narrow a layer is.
type pass struct {
	net   *Network
	count int
	// units end with a row of ones, which the biases multiply.
	units []linalg.Matrix
	// deltas are derivatives of, or with respect to, each layer's weighted sums.
	deltas              []linalg.Matrix
	room, spare, shifts []float64
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func newPass(n *Network, count int) *pass {
	p := passes.Get().(*pass)
	p.net, p.count, p.units, p.deltas = n, count, p.units[:0], p.deltas[:0]
	total := 0
	for _, size := range n.Sizes {
		total += (2*size + 1) * count
	}
	p.room = grown(p.room, total)
	room := p.room
	for _, size := range n.Sizes {
		units := dense(size+1, count, room)
		fill(units.Row(size), 1)
		p.units = append(p.units, units)
		p.deltas = append(p.deltas, dense(size, count, room[len(units.Data):]))
		room = room[(2*size+1)*count:]
	}
	return p
}

func (p *pass) release() {
	p.net = nil
	clear(p.units)
	passes.Put(p)
}

func grown(room []float64, size int) []float64 {
	if cap(room) < size {
		return make([]float64, size)
	}
	return room[:size]
}

func fill(x []float64, value float64) {
	for i := range x {
		x[i] = value
	}
}

// values are the units of a layer without the row of ones.
func (p *pass) values(l int) linalg.Matrix { return dense(p.net.Sizes[l], p.count, p.units[l].Data) }

func (p *pass) outputs() linalg.Matrix      { return p.values(p.net.top()) }
func (p *pass) outputDeltas() linalg.Matrix { return p.deltas[p.net.top()] }

// forward computes the layers after from, up to and including to.
func (p *pass) forward(weights []float64, from, to int) {
	for l := from + 1; l <= to; l++ {
		applyTo(p.values(l), p.net.layer(weights, l), p.units[l-1])
		p.net.Activations[l-1].apply(p.values(l).Data)
	}
	if to == p.net.top() && p.net.Task == Classification {
		softmax(p.outputs())
	}
}

// applyTo sets dst to a matrix times dense columns.
func applyTo(dst, matrix, columns linalg.Matrix) {
	if columns.Cols > 1 {
		linalg.Mul(dst, 1, matrix, false, columns, false, 0)
		return
	}
	for i := range dst.Data { // Packing one column would cost more than the product.
		dst.Data[i] = linalg.Dot(matrix.Row(i), columns.Data)
	}
}

// backward carries the output deltas down to the given layer.
func (p *pass) backward(weights []float64, lowest int) {
	for l := p.net.top(); l > lowest; l-- {
		w, below := withoutBias(p.net.layer(weights, l)), p.deltas[l-1]
		if p.count == 1 {
			clear(below.Data)
			for i, delta := range p.deltas[l].Data {
				linalg.AddScaled(below.Data, delta, w.Row(i))
			}
		} else {
			linalg.Mul(below, 1, w, true, p.deltas[l], false, 0)
		}
		if l > 1 {
			p.net.Activations[l-2].chain(below.Data, p.units[l-1].Data)
		}
	}
}

func withoutBias(w linalg.Matrix) linalg.Matrix { return w.Slice(0, w.Rows, 0, w.Cols-1) }

// addGradient adds Jᵀ times the output deltas to sum, where J is the Jacobian
// of the last layer's weighted sums with respect to the weights.
func (p *pass) addGradient(sum, weights []float64) {
	p.backward(weights, 1)
	for l := 1; l <= p.net.top(); l++ {
		linalg.Mul(p.net.layer(sum, l), 1, p.deltas[l], false, p.units[l-1], true, 1)
	}
}

// addSquaredGradients is addGradient with each point's part squared.
func (p *pass) addSquaredGradients(sum, weights []float64) {
	p.backward(weights, 1)
	for l := 1; l <= p.net.top(); l++ {
		below, deltas := p.units[l-1], p.deltas[l]
		p.spare = grown(p.spare, len(below.Data))
		multiply(p.spare, below.Data, below.Data)
		multiply(deltas.Data, deltas.Data, deltas.Data)
		linalg.Mul(p.net.layer(sum, l), 1, deltas, false, dense(below.Rows, below.Cols, p.spare), true, 1)
	}
}

// tangent sets the output deltas to J times a direction (Pearlmutter 1994).
func (p *pass) tangent(weights, direction []float64) {
	for l := 1; l <= p.net.top(); l++ {
		linalg.Mul(p.deltas[l], 1, p.net.layer(direction, l), false, p.units[l-1], false, 0)
		if l > 1 {
			linalg.Mul(p.deltas[l], 1, withoutBias(p.net.layer(weights, l)), false, p.deltas[l-1], false, 1)
		}
		p.net.Activations[l-1].chain(p.deltas[l].Data, p.units[l].Data)
	}
}

// jacobian returns Jᵀ times the output deltas, with a column for each point.
func (p *pass) jacobian(weights []float64) linalg.Matrix {
	p.backward(weights, 1)
	p.spare = grown(p.spare, len(weights)*p.count)
	rest := p.spare
	for l := 1; l <= p.net.top(); l++ {
		below := p.units[l-1]
		for i := range p.net.Sizes[l] {
			if p.count == 1 {
				clear(rest[:below.Rows])
				linalg.AddScaled(rest[:below.Rows], p.deltas[l].Data[i], below.Data)
			} else {
				for j := range below.Rows {
					multiply(rest[j*p.count:][:p.count], p.deltas[l].Row(i), below.Row(j))
				}
			}
			rest = rest[len(below.Data):]
		}
	}
	return dense(len(weights), p.count, p.spare)
}

// selectOutput sets the output deltas to one for output k, and zero for the rest.
func (p *pass) selectOutput(k int) {
	clear(p.outputDeltas().Data)
	fill(p.outputDeltas().Row(k), 1)
}

func multiply(dst, x, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}
