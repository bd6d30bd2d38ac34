package pool

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/worker"
)

const (
	// mostStrikes is how many workers a point has to bring down to fail.
	mostStrikes = 3
	// hopelessCrashes is how many different points have to crash workers, with no
	// call returning, for the likelihood to count as broken.
	hopelessCrashes = 10
)

func allowed(logLike float64) bool {
	return logLike > sampler.HighestPenalty && !math.IsInf(logLike, 1)
}

func isNumber(x float64) bool { return !math.IsNaN(x) }

// checked turns a response of the wrong shape into a crash, since its values
// cannot be paired with points, and puts NaN in the place of each error.
func checked(request *pb.EvaluateRequest, response *pb.EvaluateResponse) *pb.EvaluateResponse {
	count, derived := len(request.Numbers), int(request.DerivedCount)
	clean := &pb.EvaluateResponse{Identity: response.Identity, Instance: response.Instance, RepeatedCalls: min(response.RepeatedCalls, largestBatch)}
	crash := func(format string, args ...any) *pb.EvaluateResponse {
		clean.Fault = &pb.Fault{Kind: pb.Fault_KIND_CRASHED, Message: fmt.Sprintf(format, args...)}
		return clean
	}
	if fault := response.Fault; fault != nil {
		clean.Fault = &pb.Fault{Kind: fault.Kind, Message: worker.Printable(fault.Message), Taints: fault.Taints}
		return clean
	}
	if len(response.LogLikes) != count {
		return crash("the worker gave %d values of ln L for %d points", len(response.LogLikes), count)
	}
	clean.LogLikes, clean.Derived, clean.Errors = response.LogLikes, response.Derived, response.Errors
	if response.Seconds > 0 && response.Seconds < math.MaxInt32 {
		clean.Seconds = response.Seconds
	}
	for _, failure := range clean.Errors {
		if int(failure.Index) >= count {
			return crash("the worker gave an error for point %d of a batch of %d: %s", failure.Index, count, worker.Printable(failure.Message))
		}
		clean.LogLikes[failure.Index] = math.NaN()
	}
	if len(clean.Derived) != count*derived && (len(clean.Derived) > 0 || best(clean.LogLikes) >= 0) {
		return crash("the worker gave %d derived values for %d points, but the run has %d derived parameters", len(clean.Derived), count, derived)
	}
	if request.WantsGradients {
		clean.Gradients = response.Gradients
	}
	if len(clean.Gradients) > 0 && len(clean.Gradients) != len(request.Points) {
		return crash("the worker gave %d derivatives for %d points of %d parameters", len(clean.Gradients), count, len(request.Parameters))
	}
	return clean
}

// best is the index of the highest allowed value, or -1.
func best(logLikes []float64) int {
	index := -1
	for i, logLike := range logLikes {
		if allowed(logLike) && (index < 0 || logLike > logLikes[index]) {
			index = i
		}
	}
	return index
}

// land deals with the outcome of a call. Points that it leaves open are sent again.
func (s *Session) land(l *lane, places []int, response *pb.EvaluateResponse, who process, took time.Duration) {
	s.seat(l).tried = true
	if response.Fault != nil {
		if response.Fault.Kind == pb.Fault_KIND_CRASHED {
			defer s.count(l, len(s.answers.LogLikes))
			s.blame(l, places, who, response.Fault.Message)
		}
		return
	}
	s.measure(l, len(places), response.Seconds, took)
	s.noteAudit(l, response.RepeatedCalls > 0)
	if !s.admit(l, who, places, response.LogLikes) {
		for _, place := range places {
			if e := s.queue.open(place); e != nil {
				e.fresh = true
			}
		}
		return
	}
	defer s.count(l, len(s.answers.LogLikes))
	s.updateProbe(places, response.LogLikes)
	s.keepCheckPoints(l, places, response.LogLikes, took)
	var messages map[int]string
	if len(response.Errors) > 0 {
		messages = make(map[int]string, len(response.Errors))
		for _, failure := range response.Errors {
			messages[int(failure.Index)] = worker.Printable(failure.Message)
		}
	}
	for i, place := range places {
		e := s.queue.open(place)
		switch logLike := response.LogLikes[i]; {
		case e == nil: // Another copy was first.
		case allowed(logLike):
			s.answer(e, logLike, response.Derived[i*s.run.Derived:][:s.run.Derived])
			if width := len(s.run.Inputs); len(response.Gradients) > 0 && slices.ContainsFunc(response.Gradients[i*width:][:width], isNumber) {
				gradient := slices.Clone(response.Gradients[i*width:][:width])
				worker.RestoreOrder(gradient, s.seat(l).order)
				s.answers.Gradients[len(s.answers.Gradients)-1] = gradient
			}
		case logLike <= sampler.HighestPenalty:
			s.exclude(e, logLike)
		case messages[i] != "":
			s.failCall(e, messages[i])
		default:
			s.failCall(e, fmt.Sprintf("the likelihood returned %v", logLike))
		}
	}
	s.signal()
}

func (s *Session) answer(e *entry, logLike float64, derived []float64) {
	s.answers.Numbers = append(s.answers.Numbers, e.number)
	s.answers.LogLikes = append(s.answers.LogLikes, logLike)
	s.answers.Derived = append(s.answers.Derived, derived...)
	for range s.run.Derived - len(derived) {
		s.answers.Derived = append(s.answers.Derived, math.NaN())
	}
	if len(s.answers.Penalties) > 0 {
		s.answers.Penalties = append(s.answers.Penalties, 0)
	}
	if s.run.Gradients {
		s.answers.Gradients = append(s.answers.Gradients, nil)
	}
	s.queue.finish(e)
	if e.lostWorker {
		s.forgetDeaths(e.number)
	}
}

// exclude keeps a finite value as a penalty, whose slope may lead to allowed points.
func (s *Session) exclude(e *entry, logLike float64) {
	s.answer(e, math.Inf(-1), nil)
	if math.IsInf(logLike, -1) {
		return
	}
	if len(s.answers.Penalties) == 0 {
		s.answers.Penalties = make([]float64, len(s.answers.LogLikes))
	}
	s.answers.Penalties[len(s.answers.Penalties)-1] = logLike
}

func (s *Session) failCall(e *entry, message string) {
	s.answers.Failures = append(s.answers.Failures, Failure{Number: e.number, Message: message})
	s.answer(e, math.NaN(), nil)
}

// blame handles a crash or a timeout. Nobody knows which point of a batch caused
// it, so each is sent again alone.
func (s *Session) blame(l *lane, places []int, who process, message string) {
	for _, place := range places {
		if e := s.queue.open(place); e != nil {
			e.alone = true
		}
	}
	e := s.queue.open(places[0])
	if len(places) > 1 || e == nil {
		s.notify("crashed", fmt.Sprintf("%s failed during a batch, whose points are sent again: %s", l.name(), message))
		return
	}
	point := s.describe(s.queue.point(places[0]))
	s.notify("crashed", fmt.Sprintf("%s failed at %s: %s", l.name(), point, message))
	if s.trust.probe != nil && !s.trusts(who) || s.trust.probe == nil && !s.goesBlind() {
		l.stumble(message) // It may be the wrong program altogether.
		return
	}
	e.strikes++
	if e.strikes == mostStrikes {
		s.seat(l).vouched = s.trust.probe == nil
		s.failCall(e, fmt.Sprintf("%d workers failed at this point; the last time, %s", mostStrikes, message))
		s.signal()
	}
	if s.answered || e.strikes > 1 {
		return
	}
	s.crashed++
	if s.crashed == 1 {
		s.firstCrash = time.Now()
	}
	if s.crashed >= hopelessCrashes && time.Since(s.firstCrash) > s.pool.pace.patience/2 {
		s.fail(fmt.Errorf("the likelihood failed at each of its first %d points; at %s, %s", s.crashed, point, message))
	}
}

// describe writes a point at full precision, so that the user can try it.
func (s *Session) describe(point []float64) string {
	const most = 30
	var parts []string
	for i, value := range point[:min(len(point), most)] {
		parts = append(parts, fmt.Sprintf("%s=%v", s.run.Inputs[i], value))
	}
	if len(point) > most {
		parts = append(parts, "...")
	}
	return worker.Printable(strings.Join(parts, " "))
}
