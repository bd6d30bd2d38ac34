package linalg

// lanes is how many points a vector kernel takes at once.
const lanes = 16

// Points is a block of points stored axis by axis, so that a kernel works on
// many points at once however few the dimensions. The kernels use its scratch
// space, so it serves one goroutine at a time.
type Points struct {
	Dimensions, Count int

	stride  int // Count, rounded up to whole lanes.
	data    []float64
	scratch []float64
}

// NewPoints returns a block of zeros.
func NewPoints(dimensions, count int) *Points {
	p := new(Points)
	p.Resize(dimensions, count)
	return p
}

// Resize changes the shape, reusing the memory. The contents are undefined.
func (p *Points) Resize(dimensions, count int) {
	p.Dimensions, p.Count = dimensions, count
	p.stride = (count + lanes - 1) / lanes * lanes
	size := dimensions * p.stride
	if need := size + dimensions*lanes; cap(p.data) < need {
		p.data = make([]float64, need)
	}
	p.scratch = p.data[size : size+dimensions*lanes]
	p.data = p.data[:size]
}

// Axis returns a view of one coordinate of every point.
func (p *Points) Axis(j int) []float64 {
	return p.data[j*p.stride : j*p.stride+p.Count]
}

// Point copies point i into dst and returns it.
func (p *Points) Point(dst []float64, i int) []float64 {
	for j := range dst {
		dst[j] = p.data[j*p.stride+i]
	}
	return dst
}

// Set overwrites point i.
func (p *Points) Set(i int, point []float64) {
	for j, x := range point {
		p.data[j*p.stride+i] = x
	}
}

// Gather fills the block with the numbered rows of a row-major table.
func (p *Points) Gather(rows []float64, dimensions int, numbers []int) *Points {
	p.Resize(dimensions, len(numbers))
	for i, number := range numbers {
		p.Set(i, rows[number*dimensions:(number+1)*dimensions])
	}
	return p
}

// CopyFrom makes the block a copy of another.
func (p *Points) CopyFrom(source *Points) *Points {
	p.Resize(source.Dimensions, source.Count)
	copy(p.data, source.data)
	return p
}

// Select returns a new block of the given points.
func (p *Points) Select(indices []int) *Points {
	selected := NewPoints(p.Dimensions, len(indices))
	for j := range p.Dimensions {
		from, to := p.Axis(j), selected.Axis(j)
		for i, index := range indices {
			to[i] = from[index]
		}
	}
	return selected
}

// Vector returns room for one value a point, padded as the kernels need. It
// reuses the given slice if that is large enough.
func (p *Points) Vector(reuse []float64) []float64 {
	if cap(reuse) < p.stride {
		return make([]float64, p.Count, p.stride)
	}
	return reuse[:p.Count]
}

// Mahalanobis writes |whiten (x - center)|² for each point x into dst, which
// must come from Vector. The matrix whiten is lower triangular.
func (p *Points) Mahalanobis(dst, center, whiten []float64) {
	d := p.Dimensions
	active.mahalanobis(dst[:p.stride], p.data, center[:d], whiten[:d*d], p.scratch)
}

// SquaredDistances writes |x - center|² for each point x into dst, which must
// come from Vector.
func (p *Points) SquaredDistances(dst, center []float64) {
	active.squaredDistances(dst[:p.stride], p.data, center[:p.Dimensions])
}
