package latent

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A ridge is bent if, bendReach of its sd each way, the posterior is maxBend below a Gaussian. A skew lowers only one side.
const bendReach, maxBend = 2.5, 3

// bends finds the linked parameters whose ridge is not straight. It moves each, and the others as a conditional says that they follow.
type bends struct {
	Around *conditional
	Latent []int
	// Shortfalls are how far the posterior then lies below the Gaussian.
	Shortfalls []float64
}

func newBends(l *layout, around *conditional) *bends {
	b := &bends{Around: around}
	for i, linked := range l.linked() {
		if linked {
			b.Latent = append(b.Latent, i)
		}
	}
	return b
}

func (b *bends) calls(*setting) int { return 2 * (len(b.Latent) - len(b.Shortfalls)) }

func (b *bends) position(s *setting, index int) []float64 {
	l, unit := s.Layout, make([]float64, len(s.Layout.Latent))
	unit[b.Latent[index/2]] = 1
	r := l.whitenSlope(b.Around.Gaussian, unit)
	floats.Scale(float64(2*(index%2)-1)*bendReach/floats.Norm(r, 2), r)
	return l.join(b.Around.Hyper, l.place(b.Around.Gaussian, r))
}

func (b *bends) read(_ *setting, told []answer) {
	for pair := range slices.Chunk(told, 2) {
		shortfall := b.Around.Height - bendReach*bendReach/2 - max(pair[0].Height, pair[1].Height)
		if !finite(shortfall) { // Walls only waste draws.
			shortfall = 0
		}
		b.Shortfalls = append(b.Shortfalls, shortfall)
	}
}

// bent lists the latent parameters whose ridges are bent.
func (b *bends) bent() (latent []int) {
	for k, shortfall := range b.Shortfalls {
		if shortfall > maxBend {
			latent = append(latent, b.Latent[k])
		}
	}
	return latent
}
