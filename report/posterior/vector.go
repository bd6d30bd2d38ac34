package posterior

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LongestListed is the most elements that a vector can have and still be shown one by one.
const LongestListed = 20

// Vector is a family of parameters whose names differ only in a final number, as
// theta_0, a1 and b[1] do. Going by names serves those that people write by hand too.
type Vector struct {
	Name     string
	Elements []Element // By rising index.
}

// Element is one parameter of a vector.
type Element struct {
	Index  int // The number in its name.
	Column int
}

var numbered = regexp.MustCompile(`^(.*\D)(\d{1,9})\]?$`)

// Vectors finds the vectors among the columns' names, in the order of their first columns.
func Vectors(names []string) (vectors []Vector) {
	places := map[string]int{}
	for j, name := range names {
		parts := numbered.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		stem := parts[1]
		if _, known := places[stem]; !known {
			places[stem] = len(vectors)
			vectors = append(vectors, Vector{Name: cmp.Or(strings.TrimRight(stem, "_.["), stem)})
		}
		index, _ := strconv.Atoi(parts[2]) // It is at most nine digits.
		v := &vectors[places[stem]]
		v.Elements = append(v.Elements, Element{index, j})
	}
	for _, v := range vectors {
		slices.SortStableFunc(v.Elements, func(a, b Element) int { return cmp.Compare(a.Index, b.Index) })
	}
	return slices.DeleteFunc(vectors, func(v Vector) bool { return len(v.Elements) < 2 })
}

// Split parts the columns into long vectors and the scalars, which are all the rest.
func Split(names []string) (scalars []int, long []Vector) {
	for _, v := range Vectors(names) {
		if len(v.Elements) > LongestListed {
			long = append(long, v)
		}
	}
	for j, within := range Within(long, len(names)) {
		if !within {
			scalars = append(scalars, j)
		}
	}
	return scalars, long
}

// Within says of each column whether it is an element of one of the vectors.
func Within(vectors []Vector, columns int) []bool {
	within := make([]bool, columns)
	for _, v := range vectors {
		for _, e := range v.Elements {
			within[e.Column] = true
		}
	}
	return within
}

// Names returns the columns' names.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for j, column := range columns {
		names[j] = column.Name
	}
	return names
}

// Choices lists names for an error message, with only the ends of a long vector.
func Choices(names []string) string {
	scalars, long := Split(names)
	var choices []string
	for _, j := range scalars {
		choices = append(choices, strconv.Quote(names[j]))
	}
	for _, v := range long {
		choices = append(choices, fmt.Sprintf("%q to %q", names[v.Elements[0].Column], names[v.Elements[len(v.Elements)-1].Column]))
	}
	return "[" + strings.Join(choices, " ") + "]"
}
