package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nestling/nestling/report/posterior"
)

// Row is a line of a table of parameters.
type Row struct {
	Parameter
	// Rank says why an element stands for its vector, as in "lowest mean of 85".
	Rank string `json:"rank,omitempty"`
}

// Split parts the parameters into scalars and long vectors.
func (s Summary) Split() (scalars []int, long []posterior.Vector) {
	names := make([]string, len(s.Parameters))
	for j, p := range s.Parameters {
		names[j] = p.Name
	}
	return posterior.Split(names)
}

// Rows has the scalars, and then three elements of each long vector: those with the
// lowest, the middle and the highest mean. The sentence names any such vectors.
func (s Summary) Rows() (rows []Row, abridged string) {
	scalars, long := s.Split()
	for _, j := range scalars {
		rows = append(rows, Row{Parameter: s.Parameters[j]})
	}
	var names []string
	for _, v := range long {
		names = append(names, v.Name)
		var defined []Parameter
		for _, e := range v.Elements {
			if p := s.Parameters[e.Column]; p.Mean.finite() {
				defined = append(defined, p)
			}
		}
		if len(defined) == 0 {
			rows = append(rows, Row{s.Parameters[v.Elements[0].Column], fmt.Sprintf("first of %d", len(v.Elements))})
			continue
		}
		slices.SortStableFunc(defined, func(a, b Parameter) int { return cmp.Compare(a.Mean, b.Mean) })
		for k, rank := range []string{"lowest", "middle", "highest"} {
			rows = append(rows, Row{defined[k*(len(defined)-1)/2], fmt.Sprintf("%s mean of %d", rank, len(v.Elements))})
		}
	}
	if long != nil {
		abridged = "Only some elements of " + strings.Join(names, ", ") + " are shown."
	}
	return rows, abridged
}

func (s Summary) allRows() []Row {
	rows := make([]Row, len(s.Parameters))
	for j, p := range s.Parameters {
		rows[j].Parameter = p
	}
	return rows
}

// Where writes the point of a failed call, without the elements of long vectors.
func (s Summary) Where(call FailedCall) string {
	var values []string
	add := func(prefix string, j int) {
		values = append(values, prefix+strconv.FormatFloat(float64(call.Point[j]), 'g', -1, 64))
	}
	scalars, _ := s.Split()
	for _, j := range scalars {
		if j < len(call.Point) {
			add(printable(s.Parameters[j].Name)+" = ", j)
		}
	}
	if len(s.Parameters) == 0 { // A run with no samples has no names.
		for j := range min(len(call.Point), posterior.LongestListed) {
			add("", j)
		}
	}
	if rest := len(call.Point) - len(values); rest > 0 {
		values = append(values, fmt.Sprintf("%d values that are in result.json", rest))
	}
	return strings.Join(values, ", ")
}
