package search

import "slices"

const (
	// A draw that is so much higher than every peak is on the slope of another.
	outdoing = 2
	// A noisy likelihood always has a higher draw, so a search is resumed only so often.
	maxResumes = 3
)

// Watch takes note of a later stage's draw. Those are many, and may land on a spike
// within a mode's bulk that the search's own did not.
func (s *Search) Watch(number int) {
	if !s.history.Allowed(number) || s.Resumes == maxResumes {
		return
	}
	height := s.Height(number)
	if !slices.ContainsFunc(s.Peaks, func(p Peak) bool { return height < s.Height(p.At)+outdoing }) &&
		(s.Higher == nil || height > s.Height(s.Higher[0])) {
		s.Higher = []int{number}
	}
}

// Resume climbs from the highest draw that outdid the peaks, and reports whether there
// was one. No point may be pending.
func (s *Search) Resume() bool {
	if s.Higher == nil {
		return false
	}
	s.Chosen, s.Higher, s.Modes, s.Crests = s.Higher, nil, nil, nil
	s.Resumes++
	s.startClimbs()
	return true
}
