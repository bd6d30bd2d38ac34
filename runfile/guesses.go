package runfile

import (
	"fmt"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/sampler/prior"
)

const guessesForm = "write guesses: [{x: 1.5, y: 3}, {x: 4}], or guesses: {x: [1.5, 4]}"

// Guesses is a table with a column for each of some sampled parameters, and a row for
// each guess. A column of one value holds for every row.
type Guesses map[string][]float64

func (g Guesses) rows() int {
	for _, column := range g {
		if len(column) != 1 {
			return len(column)
		}
	}
	return min(len(g), 1)
}

func (r *reader) guesses(block entry, space *prior.Space) (tables []Guesses) {
	if !block.given() {
		return nil
	}
	count := 0
	for _, item := range block.items() {
		table := r.guessTable(item, space)
		if count += table.rows(); count > MaxGuesses {
			r.fail(item.value, "there are more guesses than the limit of %d; keep the most promising", MaxGuesses)
		}
		if r.err != nil {
			return nil
		}
		if table.rows() > 0 {
			tables = append(tables, table)
		}
	}
	return tables
}

func (r *reader) guessTable(item entry, space *prior.Space) Guesses {
	if item.value.Kind != yaml.MappingNode {
		r.fail(item.value, "a guess must name its parameters, and not be %s; %s", describe(item.value), guessesForm)
	}
	table, firstList := Guesses{}, ""
	for _, e := range r.guessedElements(item, space) {
		if p, _ := space.Parameter(e.name); p.Prior == nil {
			r.fail(e.key, "guesses has %s, which is not a sampled parameter; %s", quote(e.name), keyAdvice(e.name, space.SampledNames()))
			break
		}
		var column []float64
		for _, value := range e.items() {
			column = append(column, r.finite(entry{"a guess at " + quote(e.name), value.key, value.value}))
		}
		table[e.name] = column
		switch {
		case len(column) == 1:
		case firstList == "":
			firstList = e.name
		case len(column) != len(table[firstList]):
			r.fail(e.key, "guesses has %d values of %s and %d of %s, which cannot be paired; give equally many, "+
				"or keep them apart, as in guesses: [{x: [1, 2, 3]}, {y: [4, 5]}]", len(table[firstList]), quote(firstList), len(column), quote(e.name))
		}
	}
	return table
}

// guessedElements has an entry for each scalar. A guess at a vector is a list of its
// elements, and several guesses are a list of such lists.
func (r *reader) guessedElements(item entry, space *prior.Space) (entries []entry) {
	for _, e := range r.entries(item, func(name string) string { return name }) {
		names := space.Expand(e.name)
		if names[0] == e.name {
			entries = append(entries, e)
			continue
		}
		rows := e.items()
		if len(rows) == 0 || rows[0].value.Kind != yaml.SequenceNode {
			rows = []entry{e}
		}
		for i, name := range names {
			column := &yaml.Node{Kind: yaml.SequenceNode, Line: e.value.Line}
			for _, row := range rows {
				column.Content = append(column.Content, r.own(row, scope{index: i, shape: len(names)}).value)
			}
			entries = append(entries, entry{name, e.key, column})
		}
	}
	return entries
}

// refs is the one guess that the parameters' refs make.
func refs(space *prior.Space) Guesses {
	table := Guesses{}
	for _, p := range space.Parameters(prior.Sampled) {
		if p.Ref != nil {
			table[p.Name] = []float64{*p.Ref}
		}
	}
	return table
}

// place puts each guess in the unit cube. A value that is absent, or outside its prior, is NaN,
// unless another depends on it. It counts, for each axis, the values that are outside.
func (g Guesses) place(space *prior.Space) (points [][]float64, outside []int) {
	names := space.SampledNames()
	points, values := make([][]float64, g.rows()), make([]float64, len(names))
	outside = make([]int, len(names))
	for i := range points {
		for j, name := range names {
			values[j] = math.NaN()
			if column := g[name]; len(column) > 0 {
				values[j] = column[i%len(column)]
			}
		}
		var axes []int
		points[i], axes = space.Locate(nil, values)
		for _, j := range axes {
			outside[j]++
		}
	}
	return points, outside
}

// guessedPoints has the refs and then the guesses, less those of which nothing lies within the priors.
func (f *File) guessedPoints() (points [][]float64) {
	for _, table := range slices.Concat([]Guesses{refs(f.Params)}, f.Guesses) {
		placed, _ := table.place(f.Params)
		for _, point := range placed {
			if slices.ContainsFunc(point, func(u float64) bool { return !math.IsNaN(u) }) {
				points = append(points, point)
			}
		}
	}
	return points
}

// IgnoredGuesses says, a sentence each, what of the guesses a run will not use.
func (f *File) IgnoredGuesses() (notices []string) {
	if c := f.MethodConfig(); len(f.Guesses) > 0 && !c.Searches() && (!c.Emulates() || !c.Goal.Verify) {
		return []string{"guesses is ignored, since this run does not begin with a search for modes, " +
			"as method auto does with its default settings and no integer parameter"}
	}
	sampled := f.Params.Parameters(prior.Sampled)
	given, outside := make([]int, len(sampled)), make([]int, len(sampled))
	for _, table := range f.Guesses {
		_, counts := table.place(f.Params)
		for j, p := range sampled {
			if table[p.Name] != nil {
				given[j], outside[j] = given[j]+table.rows(), outside[j]+counts[j]
			}
		}
	}
	for j, p := range sampled {
		if outside[j] == 0 {
			continue
		}
		notice := fmt.Sprintf("guesses at %s outside its prior are ignored: %d of %d", p.Name, outside[j], given[j])
		if p.Mapped() {
			notice += "; where the worker maps a prior, a run file gives the coordinate in the unit cube"
		}
		notices = append(notices, notice)
	}
	return notices
}
