package modesearch

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
)

// Widths are measured again, up to maxWidthFits times, while one grows by more than minWidening.
const maxWidthFits, minWidening = 6, 1.15

// widthRadius, in sd, is where widths are measured: twice as far out as most of the mass.
func (s *Search) widthRadius() float64 { return 2 * math.Sqrt(float64(len(s.Axes))) }

func (s *Search) askWidths(k int) {
	top := s.Position(s.Peaks[k].At)
	var positions [][]float64
	for _, axis := range s.Peaks[k].Bulk {
		positions = append(positions, geometry.Moved(top, s.widthRadius(), axis), geometry.Moved(top, -s.widthRadius(), axis))
	}
	s.submitPositions(k, positions)
}

// fitWidths stretches the bulk along each axis on which the posterior falls much less than a Gaussian.
func (s *Search) fitWidths(k, first int) {
	p, stretched := &s.Peaks[k], false
	p.LogDoubt = 0
	for i, axis := range p.Bulk {
		ahead, behind := s.Height(p.At)-s.Height(first+2*i), s.Height(p.At)-s.Height(first+2*i+1)
		fall, width := (ahead+behind)/2, floats.Norm(axis, 2)
		if math.IsInf(fall, 1) {
			fall = min(ahead, behind)
		}
		if math.IsInf(fall, 1) {
			p.LogDoubt -= math.Log(width)
		}
		if factor := min(s.widthRadius()/math.Sqrt(2*max(fall, 0)), 10, 1/width); factor > minWidening {
			floats.Scale(factor, axis)
			stretched = true
		}
	}
	p.WidthFits++
	if stretched && p.WidthFits < maxWidthFits {
		s.askWidths(k)
		return
	}
	p.Bulk = p.Bulk.Scaled(1)
	p.Shape = s.shape(p)
	if s.earlier != nil {
		s.markKnown(p)
	}
}
