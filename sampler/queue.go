package sampler

// Backlog holds points that have been made and are yet to be asked, row by row.
type Backlog []float64

// Ask moves the oldest point, if there is one, to the history.
func (b *Backlog) Ask(history *History) bool {
	if len(*b) == 0 {
		return false
	}
	history.Points, *b = append(history.Points, (*b)[:history.Dimensions]...), (*b)[history.Dimensions:]
	return true
}

// Queue routes answers back to the parts of a sampler that wanted them, such as chains and climbs.
// A part goes on as soon as its own job is told, so the order of calls does not depend on how many are pending.
type Queue[Owner any] struct {
	Backlog
	Jobs []Job[Owner] // Those not wholly told, oldest first.
}

// Job is a run of consecutive points that one owner waits for.
type Job[Owner any] struct {
	Owner       Owner
	Calls, Told int
}

// Submit queues a job.
func (q *Queue[Owner]) Submit(owner Owner, points ...[]float64) {
	for _, point := range points {
		q.Backlog = append(q.Backlog, point...)
	}
	q.Promise(owner, len(points))
}

// Promise opens a job that is too large to make in advance. Its points are to be added to the
// Backlog when Due says so. Until they all have been, later jobs must be promised too.
func (q *Queue[Owner]) Promise(owner Owner, calls int) {
	q.Jobs = append(q.Jobs, Job[Owner]{Owner: owner, Calls: calls})
}

// Due gives the promised job whose point is to be asked next, if there is one,
// and the index of that point. Pending counts the jobs' points that are asked and not yet told.
func (q *Queue[Owner]) Due(pending int) (job Job[Owner], index int, due bool) {
	for _, job := range q.Jobs {
		if job.Told+pending < job.Calls {
			return job, job.Told + pending, len(q.Backlog) == 0
		}
		pending -= job.Calls - job.Told
	}
	return job, 0, false
}

// Cancel drops the jobs that are yet to be asked. Each must be of one point.
func (q *Queue[Owner]) Cancel(history *History) {
	q.Jobs, q.Backlog = q.Jobs[:len(q.Jobs)-len(q.Backlog)/history.Dimensions], nil
}

// Next is the number that the next point submitted will have.
func (q *Queue[Owner]) Next(history *History) int {
	return history.Asked() + len(q.Backlog)/history.Dimensions
}

// Tell counts a point as told. It gives the owner and the first point of its job, and whether that has ended.
func (q *Queue[Owner]) Tell(number int) (owner Owner, first int, ended bool) {
	q.Jobs[0].Told++
	oldest := q.Jobs[0]
	if oldest.Told == oldest.Calls {
		q.Jobs = q.Jobs[1:]
	}
	return oldest.Owner, number + 1 - oldest.Told, oldest.Told == oldest.Calls
}
