package nested

import "sort"

// Sources says where each of an explorer's points came from, counted from its first. Points
// come in long runs from one source, so this does not grow with the steps of chains.
type Sources struct {
	Runs  []SourceRun
	Count int
}

// SourceRun lasts until the next.
type SourceRun struct {
	First  int
	Source int32
}

func (s *Sources) add(source int32) {
	if len(s.Runs) == 0 || s.Runs[len(s.Runs)-1].Source != source {
		s.Runs = append(s.Runs, SourceRun{s.Count, source})
	}
	s.Count++
}

func (s *Sources) at(index int) int32 {
	if last := s.Runs[len(s.Runs)-1]; index >= last.First {
		return last.Source
	}
	return s.Runs[sort.Search(len(s.Runs), func(k int) bool { return s.Runs[k].First > index })-1].Source
}

// uniformDraws gives the number and the bound of each told point that was drawn from one.
func (e *Explorer) uniformDraws(yield func(number int, bound int32) bool) {
	for k, run := range e.Sources.Runs {
		end := e.End()
		if k+1 < len(e.Sources.Runs) {
			end = e.First + e.Sources.Runs[k+1].First
		}
		for number := e.First + run.First; run.Source >= 0 && number < min(end, e.history.Told()); number++ {
			if !yield(number, run.Source) {
				return
			}
		}
	}
}
