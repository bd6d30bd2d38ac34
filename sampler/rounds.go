package sampler

// largePool is the fewest slots at which a sampler spends calls to save rounds of them.
const largePool = 24

// roundTime is that of the slowest among a few dozen calls, in mean call times.
const roundTime = 1.7

// Wide reports whether the pool is so large that rounds count, and not only calls.
func (h *History) Wide() bool { return h.Slots >= largePool }

// RoundTime is about how long so many calls take if the next must wait for them all, in mean call times.
func (h *History) RoundTime(calls int) float64 {
	return float64(calls)/float64(max(h.Slots, 1)) + roundTime
}
