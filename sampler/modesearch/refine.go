package modesearch

import "slices"

const (
	// A draw that is so much higher than every peak is on the slope of another.
	refineHeight = 2
	// A noisy likelihood always has a higher draw, so a search is resumed only so often.
	maxResumes = 3
)

// Refine climbs from the highest of a later stage's draws, if that is far above every peak.
// In a funnel there is always a higher draw. No point may be pending.
func (s *Search) Refine(numbers []int) bool {
	if len(numbers) == 0 || s.Resumes == maxResumes {
		return false
	}
	highest, height := numbers[0], s.Height(numbers[0])
	for _, number := range numbers[1:] {
		if other := s.Height(number); other > height {
			highest, height = number, other
		}
	}
	if slices.ContainsFunc(s.Peaks, func(p Peak) bool { return p.InNeck || height < s.Height(p.At)+refineHeight }) {
		return false
	}
	s.Chosen, s.Modes, s.Crests = []int{highest}, nil, nil
	s.Resumes++
	s.startClimbs()
	return true
}
