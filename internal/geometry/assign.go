package geometry

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Assign gives each row of a square table of finite costs its own column, for the least sum.
// It is the Hungarian method, by shortest augmenting paths.
func Assign(costs []float64, n int) []int {
	columns, rows := slices.Repeat([]int{-1}, n), slices.Repeat([]int{-1}, n) // Of each row, and of each column.
	// An assigned row's column is always its cheapest, once the columns' prices are added.
	prices, distances, via, settled := make([]float64, n), make([]float64, n), make([]int, n), make([]bool, n)
	for start := range n {
		floats.AddTo(distances, costs[start*n:][:n], prices)
		for c := range n {
			via[c], settled[c] = start, false
		}
		var last int
		for {
			last = -1
			for c, distance := range distances {
				if !settled[c] && (last < 0 || distance < distances[last]) {
					last = c
				}
			}
			row := rows[last]
			if row < 0 {
				break
			}
			settled[last] = true
			for c := range n {
				if further := distances[last] + costs[row*n+c] + prices[c] - costs[row*n+last] - prices[last]; !settled[c] && further < distances[c] {
					distances[c], via[c] = further, row
				}
			}
		}
		for c := range n {
			prices[c] += math.Max(distances[last]-distances[c], 0)
		}
		for last >= 0 {
			row := via[last]
			rows[last], columns[row], last = row, last, columns[row]
		}
	}
	return columns
}
