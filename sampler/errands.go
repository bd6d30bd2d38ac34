package sampler

// Errands queues runs of points, each for an owner that waits for the whole run.
// A long run is only promised, and its points are made as they are asked for.
// An owner goes on as soon as its own are told, so the order of calls is the
// same for any window.
type Errands struct {
	Queue []float64 // Points that are yet to be asked.
	Open  []Errand
}

// Errand is one run of points.
type Errand struct{ Owner, Calls, Told int }

// Submit queues an errand.
func (e *Errands) Submit(owner int, points ...[]float64) {
	for _, point := range points {
		e.Queue = append(e.Queue, point...)
	}
	e.Open = append(e.Open, Errand{Owner: owner, Calls: len(points)})
}

// Promise opens an errand whose points are to be added to the Queue when Due says so.
// Until they all have been, later errands must be promised too.
func (e *Errands) Promise(owner, calls int) {
	e.Open = append(e.Open, Errand{Owner: owner, Calls: calls})
}

// Due gives the promised errand whose point is to be asked next, if there is one,
// and the index of that point. So many of the errands' points are pending.
func (e *Errands) Due(pending int) (errand Errand, index int, due bool) {
	if len(e.Queue) > 0 {
		return Errand{}, 0, false
	}
	for _, errand := range e.Open {
		if errand.Told+pending < errand.Calls {
			return errand, errand.Told + pending, true
		}
		pending -= errand.Calls - errand.Told
	}
	return Errand{}, 0, false
}

// Next is the number that the next point submitted will have.
func (e *Errands) Next(history *History) int {
	return history.Asked() + len(e.Queue)/history.Dimensions
}

// Ask appends a queued point to the history, if there is one.
func (e *Errands) Ask(history *History) bool {
	if len(e.Queue) == 0 {
		return false
	}
	history.Points, e.Queue = append(history.Points, e.Queue[:history.Dimensions]...), e.Queue[history.Dimensions:]
	return true
}

// Tell counts a point as told. If that ends an errand, it gives the owner and the first point.
func (e *Errands) Tell(number int) (owner, first int, ended bool) {
	e.Open[0].Told++
	oldest := e.Open[0]
	if ended = oldest.Told == oldest.Calls; ended {
		e.Open = e.Open[1:]
	}
	return oldest.Owner, number + 1 - oldest.Calls, ended
}
