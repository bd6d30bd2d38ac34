package sampler

import "math/bits"

// Window is how many pending points keep so many slots busy. Answers are told in
// order, so it has to outlast the slowest call under way, and the more slots there
// are, the slower that is. With log-normal times (sigma 0.5), four points a slot
// keep 64 slots 98% busy but 1,000 only 80%, which need eight.
func Window(slots int) int {
	return slots * max(4, bits.Len(uint(max(slots-1, 0)))-2)
}
