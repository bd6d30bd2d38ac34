package pool

import (
	"crypto/rand"
	"maps"
)

// Aside opens a session for calling points of s again. It trusts the workers that
// s trusts, and its calls are probes, which no worker answers from memory. The
// observer of s is not told of them.
func (s *Session) Aside() (*Session, error) {
	s.pool.mu.Lock()
	run := s.run
	run.ID, run.Observer = run.ID+"-"+rand.Text(), nil
	s.pool.mu.Unlock()
	return s.pool.open(run, func(aside *Session) {
		t := &aside.trust
		t.processes, t.kinds, t.wrong = maps.Clone(s.trust.processes), maps.Clone(s.trust.kinds), maps.Clone(s.trust.wrong)
		t.founder = s.trust.founder
		aside.aside, aside.answered, aside.draining, aside.deadline = true, s.answered, s.draining, s.deadline
	})
}
