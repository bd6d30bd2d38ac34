package corner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nestling/nestling/report/posterior"
)

// leadingElements is how many elements are drawn of a run that samples only long vectors.
const leadingElements = 5

// choose returns the columns that the names stand for, and notes on any that it leaves
// out. A vector's name stands for its elements, and no names stand for the scalars.
func choose(columns []posterior.Column, names []string) (chosen []int, notes []string, err error) {
	if len(names) == 0 {
		chosen, notes = scalars(columns)
		return chosen, notes, nil
	}
	known := posterior.Names(columns)
	vectors, taken := posterior.Vectors(known), make([]bool, len(columns))
	take := func(j int) {
		if !taken[j] {
			chosen, taken[j] = append(chosen, j), true
		}
	}
	for _, name := range names {
		if j := slices.Index(known, name); j >= 0 {
			take(j)
		} else if k := vectorNamed(vectors, name); k >= 0 {
			for _, e := range vectors[k].Elements {
				take(e.Column)
			}
		} else {
			return nil, nil, fmt.Errorf("no sampled or derived parameter is named %q; choose from %s", name, posterior.Choices(known))
		}
	}
	return chosen, nil, nil
}

func vectorNamed(vectors []posterior.Vector, name string) int {
	return slices.IndexFunc(vectors, func(v posterior.Vector) bool { return v.Name == name })
}

// scalars leaves out the long vectors. If too many remain, the most telling come first.
func scalars(columns []posterior.Column) (chosen []int, notes []string) {
	names := posterior.Names(columns)
	chosen, long := posterior.Split(names)
	if len(chosen) > MaxParameters {
		numbered := posterior.Within(posterior.Vectors(names), len(names))
		rank := func(j int) int {
			switch {
			case columns[j].Hyper:
				return 0
			case columns[j].Derived:
				return 3
			case numbered[j]:
				return 2
			}
			return 1
		}
		slices.SortStableFunc(chosen, func(i, j int) int { return cmp.Compare(rank(i), rank(j)) })
	}
	if long == nil {
		return chosen, nil
	}
	var vectors []string
	for _, v := range long {
		vectors = append(vectors, drawableName(v.Elements[0].Column, v.Name))
	}
	if !slices.ContainsFunc(chosen, func(j int) bool { return !columns[j].Derived }) {
		for k, e := range long[0].Elements[:leadingElements] {
			chosen = slices.Insert(chosen, k, e.Column)
		}
	}
	return chosen, []string{fmt.Sprintf("Long vectors are plotted apart: %s. See vectors.png, or give --params %s.", listed(vectors), vectors[0])}
}

// namesLongVectors reports whether there are names, and all are those of long vectors.
func namesLongVectors(columns []posterior.Column, names []string) bool {
	known := posterior.Names(columns)
	_, long := posterior.Split(known)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(known, name) || vectorNamed(long, name) < 0
	})
}
