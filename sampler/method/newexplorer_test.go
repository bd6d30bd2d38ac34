package method

import (
	"math"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/proposal"
)

// priorDraws is a whole explorer. It draws from the prior, and leaves the rest to the pipeline.
type priorDraws struct {
	Dimensions int
	Block      importance.Block
	Queue      sampler.Queue[int]

	history *sampler.History
}

const (
	drawCount = 2000
	leastESS  = 20
)

func startPriorDraws(p *pipeline) explore.Explorer {
	e, random := &priorDraws{Dimensions: len(p.Config.Axes), history: p.history}, p.newStream()
	block, points := importance.NewBlock(proposal.Prior(e.Dimensions), p.history.Asked(), drawCount, p.Config.Axes, random.Stream())
	e.Block = block
	e.Queue.Submit(0, points...)
	return e
}

func (e *priorDraws) Attach(history *sampler.History) { e.history = history }
func (e *priorDraws) Ask() bool                       { return e.Queue.Ask(e.history) }
func (e *priorDraws) Tell(number int)                 { e.Queue.Tell(number) }
func (e *priorDraws) Done() bool                      { return len(e.Queue.Jobs) == 0 }

func (e *priorDraws) Findings() explore.Findings {
	draws := importance.Draws{History: e.history, Blocks: []*importance.Block{&e.Block}}
	f := explore.Findings{Exploration: draws, Adaptation: func() importance.Adaptation { return importance.Adaptation{Defensive: e.Block.Proposal} }}
	if e.Done() {
		if _, ess := importance.Estimate(draws.Posterior().LogWeights, drawCount); ess < leastESS {
			f.GaveUp = "too few draws from the prior land in the posterior"
		}
	}
	return f
}

// The one line that makes it a method.
var priorDrawsStep = step{explorer: &priorDraws{}, start: startPriorDraws, exploring: func(Config, int) int { return drawCount }, method: true}

func TestNewExplorerIsVerifiedResumedAndBackedUp(t *testing.T) {
	register("prior", priorDrawsStep)
	defer delete(steps, "prior")
	for _, test := range []struct {
		width  float64
		stages []string
	}{
		{0.08, []string{"prior", sampler.VerificationStage}},
		{0.002, []string{"prior", allLivePoints, sampler.VerificationStage}},
	} {
		logLike := func(u []float64) float64 {
			return -((u[0]-0.5)*(u[0]-0.5) + (u[1]-0.5)*(u[1]-0.5)) / (2 * test.width * test.width)
		}
		history := &sampler.History{Dimensions: 2}
		s, err := New(Config{Method: "prior", Axes: make([]sampler.Axis, 2), Seed: 1, Goal: sampler.DefaultGoal()}, history)
		for ; err == nil && !s.Done(); s.Tell(logLike(history.Point(history.Told()))) {
			if history.Told()%700 == 0 {
				snapshot, _ := s.Snapshot()
				if s, err = Restore(snapshot, history); err != nil {
					break
				}
			}
			s.Ask()
		}
		if err != nil {
			t.Fatal(err)
		}
		result, want := s.Result(), math.Log(2*math.Pi*test.width*test.width)
		if !result.Converged || !(math.Abs(result.Evidence.LogEvidence-want) < 4*result.Evidence.Error) || len(result.Stages) != len(test.stages) {
			t.Fatalf("width %v: ln Z = %v, want %.3f; stages %v, warnings %q", test.width, result.Evidence, want, result.Stages, result.Warnings)
		}
		for i, stage := range result.Stages {
			if left := i == 0 && len(test.stages) > 2; stage.Name != test.stages[i] || (stage.Left != "") != left {
				t.Errorf("width %v: stage %d is %+v", test.width, i, stage)
			}
		}
	}
}
