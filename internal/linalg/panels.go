package linalg

// Products are blocked for the caches after Goto and van de Geijn (2008, ACM TOMS
// 34(3)). A block of the right factor is packed into narrow panels, and stays in
// the second-level cache. Strips of the left factor pass over it one at a time,
// each staying in the first-level cache.
const (
	stripRows  = 6
	maxWidth   = 16  // Of a panel, at any level.
	blockDepth = 252 // A whole number of strips.
	blockCols  = 128
)

// panels is a matrix stored as groups of active.width columns, each group
// contiguous and row-major. The kernels work on whole strips and panels. What
// they compute in the padding is never used, so it needs no clearing.
type panels struct {
	rows, cols int
	size       int // Entries from one panel to the next.
	data       []float64
}

func ceilDiv(n, unit int) int { return (n + unit - 1) / unit }
func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

// panelRoom is how many entries a packed matrix needs.
func panelRoom(rows, cols int) int { return roundUp(rows, stripRows) * roundUp(cols, maxWidth) }

func newPanels(room []float64, rows, cols int) panels {
	return panels{rows, cols, roundUp(rows, stripRows) * active.width, room[:panelRoom(rows, cols)]}
}

// columns returns a view that starts at a panel's edge.
func (p panels) columns(from, to int) panels {
	return panels{p.rows, to - from, p.size, p.data[from/active.width*p.size:]}
}

// below returns a view without the first rows.
func (p panels) below(rows int) panels {
	return panels{p.rows - rows, p.cols, p.size, p.data[rows*active.width:]}
}

func (p panels) pack(from operand) {
	width := active.width
	for j, start := 0, 0; j < p.cols; j, start = j+width, start+p.size {
		switch cols, panel := min(width, p.cols-j), p.data[start:]; {
		case from.transposed:
			from.Slice(j, j+cols, 0, p.rows).transposeInto(panel, width)
		case cols == width:
			active.copyPanel(panel, width, from.Data[j:], from.Stride, p.rows)
		default:
			panelTwins(cols).copyPanel(panel, width, from.Data[j:], from.Stride, p.rows)
		}
	}
}

func (p panels) unpack(to operand) {
	width := active.width
	for j, start := 0, 0; j < p.cols; j, start = j+width, start+p.size {
		switch cols, panel := min(width, p.cols-j), p.data[start:]; {
		case to.transposed:
			Matrix{p.rows, cols, width, panel}.transposeInto(to.Data[j*to.Stride:], to.Stride)
		case cols == width:
			active.copyPanel(to.Data[j:], to.Stride, panel, width, p.rows)
		default:
			panelTwins(cols).copyPanel(to.Data[j:], to.Stride, panel, width, p.rows)
		}
	}
}

// scratch is one thread's working memory. It is large enough to be allocated on
// a page boundary, and each part is whole cache lines, so vectors are aligned.
type scratch struct {
	block [blockDepth * blockCols]float64
	strip [(stripRows + 2) * blockDepth]float64
	tile  [stripRows * maxWidth]float64
}

// solve overwrites b with L⁻¹ times it.
func (s *scratch) solve(l Matrix, b panels) {
	for i := 0; i < l.Rows; i += stripRows {
		strip, stride := l.Data[i*l.Stride:], l.Stride
		if i+stripRows > l.Rows {
			strip, stride = s.strip[:], blockDepth
			for row := i; row < l.Rows; row++ {
				copy(strip[(row-i)*stride:], l.Row(row)[:row+1])
			}
		}
		active.solveStrip(strip, stride, b.data, b.size, ceilDiv(b.cols, active.width), i)
	}
}

// update adds alpha a b to c. It touches only the first reach entries of the
// first row, and one more in each row below.
func (s *scratch) update(c Matrix, alpha float64, a operand, b panels, reach int) {
	width := active.width
	for i := 0; i < c.Rows; i += stripRows {
		rows := min(stripRows, c.Rows-i)
		strip, stride := s.strip[:], blockDepth
		switch {
		case a.transposed: // Eight columns are quicker to transpose than six.
			a.Slice(0, b.rows, i, min(i+stripRows+2, a.Cols)).transposeInto(strip, stride)
		case rows < stripRows:
			panelTwins(b.rows).copyPanel(strip, stride, a.Data[i*a.Stride:], a.Stride, rows)
		default:
			strip, stride = a.Data[i*a.Stride:], a.Stride
		}
		out, whole := c.Data[i*c.Stride:], 0
		if rows == stripRows {
			whole = min(c.Cols, reach+i) / width
			active.multiplyStrip(out, c.Stride, alpha, strip, stride, b.data, b.size, whole, b.rows)
		}
		// A tile that crosses an edge is worked on in a copy. The arithmetic is
		// the same, so it does not matter where a thread's share begins.
		for panel := whole; panel*width < min(c.Cols, reach+i+rows-1); panel++ {
			j := panel * width
			inside := func(row int) []float64 {
				return out[row*c.Stride+j:][:max(0, min(width, c.Cols-j, reach+i+row-j))]
			}
			for row := range rows {
				copy(s.tile[row*width:], inside(row))
			}
			active.multiplyStrip(s.tile[:], width, alpha, strip, stride, b.data[panel*b.size:], b.size, 1, b.rows)
			for row := range rows {
				copy(inside(row), s.tile[row*width:])
			}
		}
	}
}
