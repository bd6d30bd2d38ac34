package sampler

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
