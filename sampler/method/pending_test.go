package method

import (
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/active"
)

func TestLearnerIsToldItsPendingPointsAfterANewGoal(t *testing.T) {
	problem, err := problems.Find("gauss-2")
	if err != nil {
		t.Fatal(err)
	}
	goal, history := sampler.DefaultGoal(), &sampler.History{Dimensions: 2}
	goal.Verify = false
	s, err := New(Config{Method: "gp", Axes: problem.Axes(), Seed: 1, Goal: goal}, history)
	if err != nil {
		t.Fatal(err)
	}
	learner := s.(*precisionGuard).Sampler.(*pipeline).present().Explorer.(*active.Learner)
	for !learner.Done() {
		for asking := true; asking && history.Pending() < 4; {
			asking = s.Ask()
		}
		s.Tell(problem.OnUnitCube()(history.Point(history.Told())))
	}
	if history.Pending() == 0 {
		t.Fatal("no point is pending when the learner ends")
	}
	s.Reconsider(sampler.DefaultGoal())
	for history.Pending() > 0 {
		s.Tell(problem.OnUnitCube()(history.Point(history.Told())))
	}
	if len(learner.Observations) != history.Told() {
		t.Errorf("the learner was told %d of its %d points", len(learner.Observations), history.Told())
	}
}
