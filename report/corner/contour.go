package corner

// vertex is a position in a panel, from (0, 0) at the lower left to (1, 1).
type vertex struct{ x, y float64 }

// contours traces by marching squares the closed outlines of the region at or
// above a positive level. The region lies to the left of each, so holes wind the
// other way and stay empty when filled. At the frame, an outline follows it.
func (g *grid) contours(level float64) [][]vertex {
	// A ring of empty corners around the grid closes every outline.
	type corner struct{ i, j int }
	type side struct{ in, out corner }
	value := func(c corner) float64 {
		if c.i < 0 || c.j < 0 || c.i >= g.columns || c.j >= g.rows {
			return 0
		}
		return g.values[c.j*g.columns+c.i]
	}
	crossing := func(s side) vertex {
		t := (value(s.in) - level) / (value(s.in) - value(s.out))
		x, y := float64(s.in.i)+t*float64(s.out.i-s.in.i), float64(s.in.j)+t*float64(s.out.j-s.in.j)
		return vertex{min(max(x/float64(g.columns-1), 0), 1), min(max(y/float64(g.rows-1), 0), 1)}
	}
	// next crosses the cell that lies ahead when the inside is on the left. At a
	// saddle it joins the inside corners, which keeps a thin diagonal ridge whole.
	next := func(s side) side {
		di, dj := s.in.j-s.out.j, s.out.i-s.in.i
		left, right := corner{s.in.i + di, s.in.j + dj}, corner{s.out.i + di, s.out.j + dj}
		switch {
		case value(right) >= level:
			return side{right, s.out}
		case value(left) >= level:
			return side{left, right}
		}
		return side{s.in, left}
	}
	// Every outline has a side with the outside to the east, and starts from one.
	traced := make([]bool, len(g.values))
	var outlines [][]vertex
	for k, v := range g.values {
		if !(v >= level) || traced[k] {
			continue
		}
		i, j := k%g.columns, k/g.columns
		start := side{corner{i, j}, corner{i + 1, j}}
		if value(start.out) >= level {
			continue
		}
		var outline []vertex
		for s := start; outline == nil || s != start; s = next(s) {
			if s.out.i > s.in.i {
				traced[s.in.j*g.columns+s.in.i] = true
			}
			outline = append(outline, crossing(s))
		}
		outlines = append(outlines, outline)
	}
	return outlines
}
