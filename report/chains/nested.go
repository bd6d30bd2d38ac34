package chains

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

// anesthetic takes a birth of priorBirth for a draw from the whole prior, and
// drops any point whose likelihood is that low, along with its volume. Excluded
// points therefore get a level just above it.
const (
	priorBirth    = -1e30
	excludedLevel = -1e29
)

func nestedFiles(root string) []string {
	return []string{root + "dead-birth.txt", root + "phys_live-birth.txt", root + "ev.dat", root + "phys_live.points"}
}

// nestedRecord has the dead and live points, with and without their births.
func nestedRecord(root string, source *posterior.Source) []owned.File {
	paths, record := nestedFiles(root), source.Result.Nested
	if record == nil || len(record.Dead)+len(record.Live) < 2 {
		return owned.Absent(paths...)
	}
	dead, live := bothFilled(record)
	excluded := excludedLevel
	for _, points := range [][]sampler.NestedPoint{dead, live} {
		for _, p := range points {
			if p.LogLike <= excluded && p.LogLike > priorBirth {
				excluded = (p.LogLike + priorBirth) / 2
			}
		}
	}
	file := func(path string, points []sampler.NestedPoint, births, masses bool) owned.File {
		return tableFile(path, source, func(t *textWriter) {
			for _, p := range points {
				t.nestedPoint(p, excluded, births, masses)
			}
		})
	}
	return []owned.File{
		file(paths[0], dead, true, true), file(paths[1], live, true, false),
		file(paths[2], dead, false, true), file(paths[3], live, false, false),
	}
}

// bothFilled returns the dead and the live points, with at least one of each,
// since NumPy warns of an empty file. Births and deaths are unchanged.
func bothFilled(record *sampler.NestedRecord) (dead, live []sampler.NestedPoint) {
	dead, live = record.Dead, record.Live
	switch {
	case len(live) == 0:
		return dead[:len(dead)-1], dead[len(dead)-1:]
	case len(dead) == 0:
		live = slices.Clone(live)
		slices.SortStableFunc(live, func(a, b sampler.NestedPoint) int { return cmp.Compare(a.LogLike, b.LogLike) })
		return live[:1], live[1:]
	}
	return dead, live
}

func (t *textWriter) nestedPoint(p sampler.NestedPoint, excluded float64, birth, mass bool) {
	row := t.point(p.Number)
	if math.IsInf(p.LogLike, -1) || math.IsInf(t.source.LogLikes[p.Number], -1) {
		for j, value := range row {
			if !posterior.Finite(value) { // An excluded point has no derived values.
				row[j] = 0
			}
		}
	}
	t.reals(row...)
	t.reals(max(p.LogLike, excluded))
	switch {
	case birth && math.IsNaN(p.Birth):
		t.reals(priorBirth)
	case birth:
		t.reals(max(p.Birth, excluded))
	}
	width := 4
	if mass {
		t.reals(p.LogPriorMass)
		width = 5
	}
	t.integer(max(p.Mode, 0)+1, width)
	t.text("\n")
}
