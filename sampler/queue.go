package sampler

// Queue queues runs of points, each for an owner that waits for the whole run.
// A long run is only promised, and its points are made as they are asked for.
// An owner goes on as soon as its own are told, so the order of calls is the
// same for any window.
type Queue struct {
	Unasked []float64 // Points that are yet to be asked.
	Jobs    []Job
}

// Job is one run of points.
type Job struct{ Owner, Calls, Told int }

// Submit queues an errand.
func (e *Queue) Submit(owner int, points ...[]float64) {
	for _, point := range points {
		e.Unasked = append(e.Unasked, point...)
	}
	e.Jobs = append(e.Jobs, Job{Owner: owner, Calls: len(points)})
}

// Promise opens an errand whose points are to be added to the Queue when Due says so.
// Until they all have been, later errands must be promised too.
func (e *Queue) Promise(owner, calls int) {
	e.Jobs = append(e.Jobs, Job{Owner: owner, Calls: calls})
}

// Due gives the promised errand whose point is to be asked next, if there is one,
// and the index of that point. So many of the errands' points are pending.
func (e *Queue) Due(pending int) (errand Job, index int, due bool) {
	if len(e.Unasked) > 0 {
		return Job{}, 0, false
	}
	for _, errand := range e.Jobs {
		if errand.Told+pending < errand.Calls {
			return errand, errand.Told + pending, true
		}
		pending -= errand.Calls - errand.Told
	}
	return Job{}, 0, false
}

// Next is the number that the next point submitted will have.
func (e *Queue) Next(history *History) int {
	return history.Asked() + len(e.Unasked)/history.Dimensions
}

// Ask appends a queued point to the history, if there is one.
func (e *Queue) Ask(history *History) bool {
	if len(e.Unasked) == 0 {
		return false
	}
	history.Points, e.Unasked = append(history.Points, e.Unasked[:history.Dimensions]...), e.Unasked[history.Dimensions:]
	return true
}

// Tell counts a point as told. If that ends an errand, it gives the owner and the first point.
func (e *Queue) Tell(number int) (owner, first int, ended bool) {
	e.Jobs[0].Told++
	oldest := e.Jobs[0]
	if ended = oldest.Told == oldest.Calls; ended {
		e.Jobs = e.Jobs[1:]
	}
	return oldest.Owner, number + 1 - oldest.Calls, ended
}
