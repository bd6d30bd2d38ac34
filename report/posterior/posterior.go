// Package posterior holds a run's weighted samples in the user's own
// parameters, and computes their marginal statistics.
package posterior

import (
	"iter"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

// NegligibleShare is a share of the posterior too small to move any figure.
const NegligibleShare = 1e-6

// Column describes a sampled or derived parameter.
type Column struct {
	Name  string
	Latex string // May be empty.
	// Min and Max are the prior's edges, or infinite where it has none.
	Min, Max float64

	Derived, Periodic, Integer bool
	// Mapped means that it is sampled, but that the worker gives its values.
	Mapped bool
	// Logarithmic means that the prior is uniform in the logarithm.
	Logarithmic bool
	// Hyper means that another parameter's prior depends on it.
	Hyper bool
}

// Source is a result with the means to look up the points that it refers to.
type Source struct {
	// Shared means that samples may share their slow values.
	Shared  bool
	Columns []Column // Sampled parameters first, then derived ones.
	Result  *sampler.Result
	// LogLikes has one value for each point: NaN where the call failed.
	LogLikes []float64
	// Row writes a point's value in each column into dst.
	Row func(dst []float64, number int)
	// LogPrior is the log of the prior's density at a row.
	LogPrior func(row []float64) float64
	// Emulated means that the samples' values are an emulator's. If the run also
	// called the true likelihood, Calls looks up those points.
	Emulated bool
	Calls    *Source

	held func(number int) []float64 // In a Tabulated source, a sample's row, or nil for another point.
}

// Tabulated returns a source that holds its samples' rows, for those who read them
// more than once. A row costs a quantile of every prior, which can be slow.
// Rows too many to hold are computed each time.
func (s *Source) Tabulated() *Source {
	if s.held != nil || s.Result == nil || TabledColumns(len(s.Result.Samples)) < len(s.Columns) {
		return s
	}
	t, samples, width := *s, s.Result.Samples, len(s.Columns)
	table, starts := make([]float64, width*len(samples)), make(map[int]int, len(samples))
	t.held = func(number int) []float64 {
		if start, found := starts[number]; found {
			return table[start : start+width : start+width]
		}
		return nil
	}
	for i, sample := range samples {
		starts[sample.Number] = i * width
		s.Row(t.held(sample.Number), sample.Number)
	}
	t.Row = func(dst []float64, number int) {
		if row := t.held(number); row != nil {
			copy(dst, row)
		} else {
			s.Row(dst, number)
		}
	}
	return &t
}

// TrueCalls looks up the points that were sent to the likelihood.
func (s *Source) TrueCalls() *Source {
	if s.Calls != nil {
		return s.Calls
	}
	return s
}

// Point returns a new copy of a point's row.
func (s *Source) Point(number int) []float64 {
	row := make([]float64, len(s.Columns))
	s.Row(row, number)
	return row
}

// Values returns the given columns of the samples, one slice a column.
func (s *Source) Values(samples []sampler.Sample, columns []int) [][]float64 {
	values := newTable(len(columns), len(samples))
	s.fill(values, samples, columns)
	return values
}

func newTable(columns, rows int) [][]float64 {
	values := make([][]float64, columns)
	for j := range values {
		values[j] = make([]float64, rows)
	}
	return values
}

func (s *Source) fill(values [][]float64, samples []sampler.Sample, columns []int) {
	row := make([]float64, len(s.Columns))
	for i, sample := range samples {
		s.Row(row, sample.Number)
		for j, column := range columns {
			values[j][i] = row[column]
		}
	}
}

// TabledColumns is how many columns of so many samples are held at once.
func TabledColumns(samples int) int {
	const mostValues = 32 << 20
	return max(1, mostValues/max(samples, 1))
}

// EachColumn gives the samples' values in each column in turn. They hold only until the next.
func (s *Source) EachColumn(samples []sampler.Sample) iter.Seq2[int, []float64] {
	return func(yield func(int, []float64) bool) {
		width := min(len(s.Columns), TabledColumns(len(samples)))
		if s.held != nil {
			width = (width + 7) / 8 // Rows are cheap, and a second whole table is not.
		}
		values := newTable(width, len(samples))
		for columns := range slices.Chunk(resample.Indices(0, len(s.Columns)), max(width, 1)) {
			s.fill(values, samples, columns)
			for j, column := range columns {
				if !yield(column, values[j]) {
					return
				}
			}
		}
	}
}

// ByMode returns the positions in Result.Samples of each mode's samples.
func (s *Source) ByMode() [][]int {
	members := make([][]int, len(s.Result.Modes))
	for i, sample := range s.Result.Samples {
		if sample.Mode >= 0 && sample.Mode < len(members) {
			members[sample.Mode] = append(members[sample.Mode], i)
		}
	}
	return members
}

// Weights returns the samples' weights, scaled to sum to one. The scaling is
// done in logs, so it also suits a mode whose share of the whole underflows.
func Weights(samples []sampler.Sample) []float64 {
	logWeights := make([]float64, len(samples))
	for i, sample := range samples {
		logWeights[i] = sample.LogWeight
	}
	return resample.Weights(logWeights)
}

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
