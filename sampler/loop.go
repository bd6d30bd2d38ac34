package sampler

import "math/bits"

// Run drives a sampler to its end with a function of the unit cube, on the
// calling goroutine and with at most window points pending. The server's driver
// makes the same sequence of calls.
func Run(s Sampler, history *History, window int, logLike func(unitCube []float64) float64) (*Result, error) {
	for !s.Done() {
		for history.Pending() < window {
			if !s.Ask() {
				break
			}
		}
		s.Tell(logLike(history.Point(history.Told())))
	}
	return s.Result(), s.Err()
}

// Window is how many pending points keep so many slots busy. Answers are told in
// order, so it has to outlast the slowest call under way, and the more slots there
// are, the slower that is. With log-normal times (sigma 0.5), four points a slot
// keep 64 slots 98% busy but 1,000 only 80%, which need eight.
func Window(slots int) int {
	return slots * max(4, bits.Len(uint(max(slots-1, 0)))-2)
}
