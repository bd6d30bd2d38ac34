package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

const side = 200 // Pixels. Their centres lie at 0.5, 1.5, ...

// cluster is a decrement of -amplitude * exp(-r²/2radius²) about (x, y).
type cluster struct{ x, y, amplitude, radius float64 }

// skyMap is indexed by row (y), then column (x), in units of the noise.
type skyMap [side][side]float64

// simulate plants eight separate clusters in white noise, the same each time.
func simulate() (*skyMap, []cluster) {
	random := rand.New(rand.NewPCG(1, 1))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }

	var planted []cluster
	for len(planted) < 8 {
		c := cluster{between(20, side-20), between(20, side-20), between(1, 1.5), between(4, 7)}
		near := func(other cluster) bool { return math.Hypot(c.x-other.x, c.y-other.y) < 40 }
		if !slices.ContainsFunc(planted, near) {
			planted = append(planted, c)
		}
	}

	sky := new(skyMap)
	for row := range sky {
		for column := range sky[row] {
			sky[row][column] = random.NormFloat64()
			for _, c := range planted {
				sky[row][column] += c.signal(row, column)
			}
		}
	}
	return sky, planted
}

func (c cluster) signal(row, column int) float64 {
	r := math.Hypot(float64(column)+0.5-c.x, float64(row)+0.5-c.y)
	return -c.amplitude * math.Exp(-r*r/(2*c.radius*c.radius))
}

// logLike compares one cluster with an empty map: the sum over pixels of
// data*signal - signal²/2. The signal is a profile across times a profile down,
// which leaves one multiplication a pixel.
func (sky *skyMap) logLike(c cluster) float64 {
	firstColumn, across := profile(c.x, c.radius)
	firstRow, down := profile(c.y, c.radius)
	overlap := 0.0
	for i, weight := range down {
		overlap += weight * dot(across, sky[firstRow+i][firstColumn:])
	}
	return -c.amplitude*overlap - c.amplitude*c.amplitude*dot(across, across)*dot(down, down)/2
}

// profile is a Gaussian along one axis, from pixel first on. It stops at nine
// radii, where it has fallen below the rounding error of its peak.
func profile(centre, radius float64) (first int, values []float64) {
	first = int(min(max(centre-9*radius, 0), side))
	values = make([]float64, 0, side)
	for pixel := first; pixel < side && float64(pixel) < centre+9*radius; pixel++ {
		offset := (float64(pixel) + 0.5 - centre) / radius
		values = append(values, math.Exp(-offset*offset/2))
	}
	return first, values
}

func dot(a, b []float64) (sum float64) {
	for i, value := range a {
		sum += value * b[i]
	}
	return sum
}
