package toy

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/linalg"
)

// A row of Galaxies is a square image of a galaxy and then one of a star, with these sides.
const (
	GalaxySide = 48
	StarSide   = 24
)

// sky is the background, in photons a pixel.
const sky = 100

// An ellipse is a covariance in the plane, in square pixels.
type ellipse struct{ xx, xy, yy float64 }

func randomEllipse(size, ellipticity float64, rng *rand.Rand) ellipse {
	sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
	e := ellipticity * math.Sqrt(rng.Float64())
	return ellipse{size * size * (1 + e*cos), size * size * e * sin, size * size * (1 - e*cos)}
}

// A profile is a sum of concentric Gaussians, so that blurring one by another has a closed form.
type profile []struct{ share, variance float64 }

var (
	disk = profile{{0.15, 0.15}, {0.5, 0.8}, {0.35, 2.2}}
	blur = profile{{0.8, 1}, {0.2, 4}}
)

// paint adds a source, seen through the point-spread function, to a square image.
func paint(image []float64, side int, flux float64, source, psf ellipse, rng *rand.Rand) {
	x0, y0 := float64(side)/2+rng.Float64()-1, float64(side)/2+rng.Float64()-1
	for _, a := range disk {
		for _, b := range blur {
			c := ellipse{a.variance*source.xx + b.variance*psf.xx, a.variance*source.xy + b.variance*psf.xy, a.variance*source.yy + b.variance*psf.yy}
			determinant := c.xx*c.yy - c.xy*c.xy
			peak := flux * a.share * b.share / (2 * math.Pi * math.Sqrt(determinant))
			for i := range image {
				x, y := float64(i%side)-x0, float64(i/side)-y0
				image[i] += peak * math.Exp(-(c.yy*x*x-2*c.xy*x*y+c.xx*y*y)/(2*determinant))
			}
		}
	}
}

// Galaxies simulates pairs of a galaxy and a star that share a point-spread
// function, with and without Poisson noise.
func Galaxies(count int, rng *rand.Rand) (noisy, clean linalg.Matrix) {
	const galaxyPixels = GalaxySide * GalaxySide
	noisy = linalg.NewMatrix(count, galaxyPixels+StarSide*StarSide)
	clean = linalg.NewMatrix(count, noisy.Cols)
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	for i := range count {
		row, psf := clean.Row(i), randomEllipse(between(1.5, 2), 0.15, rng)
		paint(row[:galaxyPixels], GalaxySide, between(1e4, 3e4), randomEllipse(between(3, 6), 0.6, rng), psf, rng)
		paint(row[galaxyPixels:], StarSide, between(4e3, 8e3), ellipse{}, psf, rng)
		for j := range row {
			row[j] += sky
			noisy.Row(i)[j] = distuv.Poisson{Lambda: row[j], Src: rng}.Rand()
		}
	}
	return noisy, clean
}
