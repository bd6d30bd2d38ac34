package chains

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/table"
	"github.com/nestling/nestling/internal/textfile"
)

const (
	// burnIn is the share of a Markov chain that is dropped, as GetDist's users do.
	burnIn       = 0.3
	equalWeights = "post_equal_weights.dat"
)

var burnRemoved = regexp.MustCompile(`(?im)^\s*(burn_removed\s*=\s*T|sampler\s*=\s*nested)`)

var exchangeable = regexp.MustCompile(`(?m)^exchangeable = (.*)`)

// Chain is weighted samples of some parameters.
type Chain struct {
	// Values has a row for each sample, with NaN for a parameter that the chain lacks.
	Values  []float64
	Weights []float64
	Files   int
	// ByOrder means that the chain names no column, so its order was taken on trust.
	ByOrder bool
	// Exchangeable names the components, if any, that the samples have in one order only.
	Exchangeable [][][]string
}

// Read takes the named parameters from the chain at path, less its burn-in.
func Read(path string, names []string) (*Chain, error) {
	root, files, err := findFiles(path)
	if err != nil {
		return nil, err
	}
	listed, err := listedNames(root)
	if err != nil {
		return nil, err
	}
	scales, err := readScaleFactors(root)
	if err != nil {
		return nil, err
	}
	properties, _ := os.ReadFile(root + ".properties.ini") // Most chains have none.
	c := &Chain{Files: len(files)}
	if line := exchangeable.FindSubmatch(properties); line != nil && json.Unmarshal(line[1], &c.Exchangeable) != nil {
		return nil, fmt.Errorf("%s.properties.ini has an exchangeable line that is not a list of groups; remove it", root)
	}
	for _, file := range files {
		t, err := table.Read(file, table.HeaderAuto)
		if err != nil {
			return nil, err
		}
		if t.Shape != nil && !t.Named {
			err = c.addArray(t, len(names))
		} else {
			err = c.addTable(t, names, listed, scales, !burnRemoved.Match(properties) && !strings.HasSuffix(file, equalWeights))
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// listedNames reads the names that GetDist and PyMultiNest keep beside a chain, if any.
func listedNames(root string) (names []string, err error) {
	if data, err := os.ReadFile(root + "params.json"); err == nil {
		if err := json.Unmarshal(data, &names); err != nil {
			return nil, fmt.Errorf("%sparams.json is not a list of names: %w", root, err)
		}
		return names, nil
	}
	if !exists(root + ".paramnames") {
		return nil, nil
	}
	names = []string{} // An empty list is not the same as none.
	text, err := textfile.Read(root+".paramnames", 1<<20)
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 && !strings.HasPrefix(fields[0], "#") {
			names = append(names, strings.TrimSuffix(fields[0], "*"))
		}
	}
	return names, err
}

// nameColumns names the columns of a table that has no header.
func (c *Chain) nameColumns(t *table.Table, names, listed []string) error {
	before, after := []string{"weight", ""}, 0
	if strings.HasSuffix(t.Source, equalWeights) {
		before, after = nil, 1
	}
	room := len(t.Names) - len(before) - after
	if listed != nil && room != len(listed) {
		return fmt.Errorf("%s has %d columns of parameters, but the list beside it has %d names; give each column a name there", t.Source, room, len(listed))
	}
	if listed == nil {
		listed, c.ByOrder = names, true
		if room < len(names) {
			return fmt.Errorf("%s names no column, and its %d are too few for a weight, a likelihood and %d parameters; "+
				"add a header line of names", t.Source, len(t.Names), len(names))
		}
	}
	clear(t.Names)
	copy(t.Names, append(before, listed...))
	return nil
}

func (c *Chain) addTable(t *table.Table, names, listed []string, scales scaleFactors, mayBurn bool) error {
	if !t.Named {
		if err := c.nameColumns(t, names, listed); err != nil {
			return err
		}
	}
	for j, name := range t.Names {
		t.Names[j] = strings.TrimSuffix(name, "*")
	}
	shortenNames(t.Names, names)
	columns := make([][]float64, len(names))
	for k, name := range names {
		// "H0" and "h0" are the same parameter, unless the run has both.
		twins := slices.ContainsFunc(names, func(other string) bool { return other != name && strings.EqualFold(other, name) })
		if twins && !slices.Contains(t.Names, name) {
			continue
		}
		var err error
		if columns[k], err = column(t, name); err != nil {
			return err
		}
		if j, _ := t.Find(name); j >= 0 && !t.Named { // MontePython writes no header.
			if err := scales.apply(t.Names[j], columns[k]); err != nil {
				return err
			}
		}
	}
	if !slices.ContainsFunc(columns, func(values []float64) bool { return values != nil }) {
		return fmt.Errorf("%s has none of the run's parameters, %s; its columns are %s. Rename them in one of the two",
			t.Source, table.List(names), table.List(t.Names))
	}
	weights, err := weightsOf(t, names)
	if err != nil {
		return err
	}
	first := 0
	if mayBurn && !slices.ContainsFunc(weights, func(w float64) bool { return w != math.Round(w) }) { // Those count a Markov chain's steps.
		first = int(burnIn * float64(t.Rows))
	}
	for i := first; i < t.Rows; i++ {
		for _, values := range columns {
			if values == nil {
				c.Values = append(c.Values, math.NaN())
			} else {
				c.Values = append(c.Values, values[i])
			}
		}
	}
	c.Weights = append(c.Weights, weights[first:]...)
	return nil
}

// column is nil if the table has none of that name.
func column(t *table.Table, name string) ([]float64, error) {
	j, err := t.Find(name)
	if j < 0 || err != nil {
		return nil, err
	}
	values, err := t.Numbers([]int{j})
	return values.Data, err
}

func weightsOf(t *table.Table, parameters []string) ([]float64, error) {
	for _, name := range []string{"weight", "weights"} {
		weights, err := column(t, name)
		if err != nil {
			return nil, err
		}
		if weights == nil || slices.Contains(parameters, name) {
			continue
		}
		if slices.Min(weights) < 0 {
			return nil, fmt.Errorf("%s has a negative weight; if its first column is a parameter, add a header line of names", t.Source)
		}
		return weights, nil
	}
	if j, err := t.Find("log_weight"); err != nil {
		return nil, err
	} else if j >= 0 && !slices.Contains(parameters, "log_weight") {
		return t.Exponentials(j)
	}
	return slices.Repeat([]float64{1}, t.Rows), nil
}

// addArray takes emcee's steps by walkers by parameters, its transpose, or a flat chain.
func (c *Chain) addArray(t *table.Table, d int) error {
	shape := t.Shape
	if len(shape) == 1 {
		shape = []int{shape[0], 1}
	}
	if len(shape) > 3 || shape[len(shape)-1] != d {
		return fmt.Errorf("%s has the shape %v, but its last axis has to be the %d sampled parameters, in the run file's order",
			t.Source, t.Shape, d)
	}
	all := make([]int, len(t.Names))
	for j := range all {
		all[j] = j
	}
	values, err := t.Numbers(all)
	if err != nil {
		return err
	}
	steps, walkers := shape[0], len(all)/d
	at := func(step, walker int) []float64 { return values.Row(step)[walker*d:][:d] }
	if walkers > steps {
		steps, walkers = walkers, steps
		at = func(step, walker int) []float64 { return values.Row(walker)[step*d:][:d] }
	}
	for step := int(burnIn * float64(steps)); step < steps; step++ {
		for walker := range walkers {
			c.Values, c.Weights = append(c.Values, at(step, walker)...), append(c.Weights, 1)
		}
	}
	c.ByOrder = true
	return nil
}
