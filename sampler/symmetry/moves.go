package symmetry

import (
	"math"
	"reflect"
	"regexp"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
)

const (
	// Components are found if they have up to maxSize parameters. Listed kind by kind, there may be maxStride of them.
	maxSize, maxStride = 8, 12
	// Above this dimension the pairs of axes are too many to try them all.
	maxPairedDimensions = 24
)

// A Move maps the unit cube onto itself, and keeps the prior as it is.
type Move struct {
	Swapped   Components // Two, or none.
	Reflected []int
	Shifted   []int // By half a period.
}

// Image is where a move takes a point.
func (m Move) Image(point []float64) []float64 {
	image := slices.Clone(point)
	if m.Swapped != nil {
		m.Swapped.permute(image, []int{1, 0})
	}
	for _, j := range m.Reflected {
		image[j] = geometry.Inside(1 - image[j])
	}
	for _, j := range m.Shifted {
		image[j] = geometry.Inside(math.Mod(image[j]+0.5, 1))
	}
	return image
}

// swaps lists the exchanges of two neighboring components, smallest first, as people lay them
// out: one component after another, or one kind of parameter after another, or numbered.
func swaps(axes []sampler.Axis) (moves []Move) {
	d := len(axes)
	add := func(first, size, stride, apart int) {
		pair := make(Components, 2)
		for j := first; j < first+size*stride; j += stride {
			if j+apart >= d || !alike(axes[j], axes[j+apart]) {
				return
			}
			pair[0], pair[1] = append(pair[0], j), append(pair[1], j+apart)
		}
		moves = append(moves, Move{Swapped: pair})
	}
	for size := 1; size <= maxSize; size++ {
		for first := range d {
			add(first, size, 1, size)
			for stride := 2; stride <= maxStride; stride++ {
				if size > 1 {
					add(first, size, stride, 1)
				} else if d <= maxPairedDimensions {
					add(first, 1, 1, stride)
				}
			}
		}
	}
	for _, m := range namedSwaps(axes) {
		if !slices.ContainsFunc(moves, func(known Move) bool { return reflect.DeepEqual(known, m) }) {
			moves = append(moves, m)
		}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return len(a.Swapped[0]) - len(b.Swapped[0]) })
	return moves
}

var numbered = regexp.MustCompile(`^(.*?)(\d+)(\D*)$`)

// namedSwaps are those that names such as height1 and center1 suggest, in any layout.
func namedSwaps(axes []sampler.Axis) (moves []Move) {
	var numbers, kinds []string
	places := map[[2]string]int{}
	for j, axis := range axes {
		if parts := numbered.FindStringSubmatch(axis.Name); parts != nil {
			number, kind := parts[2], parts[1]+"#"+parts[3]
			places[[2]string{number, kind}] = j
			if !slices.Contains(numbers, number) {
				numbers = append(numbers, number)
			}
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	for k := 1; k < len(numbers); k++ {
		pair := make(Components, 2)
		for _, kind := range kinds {
			a, hasA := places[[2]string{numbers[k-1], kind}]
			b, hasB := places[[2]string{numbers[k], kind}]
			if hasA && hasB && alike(axes[a], axes[b]) {
				pair[0], pair[1] = append(pair[0], a), append(pair[1], b)
			}
		}
		if len(pair[0]) > 1 {
			moves = append(moves, Move{Swapped: pair})
		}
	}
	return moves
}

func alike(a, b sampler.Axis) bool {
	a.Name = b.Name
	return a == b
}

// flips lists the reflections and the half-period shifts of one axis, of two, and of all.
func flips(axes []sampler.Axis) (moves []Move) {
	var all Move
	for j, axis := range axes {
		moves, all.Reflected = append(moves, Move{Reflected: []int{j}}), append(all.Reflected, j)
		if axis.Periodic {
			moves = append(moves, Move{Shifted: []int{j}})
		}
	}
	singles := len(moves)
	for k := 0; k < singles && len(axes) <= maxPairedDimensions; k++ {
		for _, other := range moves[:k] {
			moves = append(moves, Move{Reflected: slices.Concat(other.Reflected, moves[k].Reflected), Shifted: slices.Concat(other.Shifted, moves[k].Shifted)})
		}
	}
	if len(axes) > 2 {
		moves = append(moves, all)
	}
	return moves
}

// join chains swaps into groups. One that cuts across an earlier one's components is left out.
func join(swaps []Move) (groups []Components) {
	owners := map[int]int{} // The group of each axis that has one.
	for _, m := range swaps {
		group, fresh := len(groups), Components{}
		for _, component := range m.Swapped {
			owner, taken := owners[component[0]]
			switch {
			case taken && slices.ContainsFunc(groups[owner], func(c []int) bool { return slices.Equal(c, component) }):
				group = owner
			case slices.ContainsFunc(component, func(j int) bool { _, taken := owners[j]; return taken }):
			default:
				fresh = append(fresh, component)
			}
		}
		if len(fresh) == 2 {
			groups = append(groups, nil)
		} else if group == len(groups) {
			continue
		}
		for _, component := range fresh {
			groups[group] = append(groups[group], component)
			for _, j := range component {
				owners[j] = group
			}
		}
	}
	return groups
}
