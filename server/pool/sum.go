package pool

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// Term is one part of a likelihood, with workers of its own.
type Term struct {
	Name string
	Pool *Pool
	// Run describes the term's points. Its Inputs are among those of the sum.
	Run Run
	// Derived are the places of the term's derived values among those of the sum, and
	// ChiSquared is that of -2 times its ln L, or -1.
	Derived    []int
	ChiSquared int
	// ExcludeFailures takes a failed call for an excluded point.
	ExcludeFailures bool
	// Known holds values from an earlier run, by the PointKey of the term's inputs.
	Known map[string]Value
}

// Value is a term's answer at one point.
type Value struct {
	LogLike float64
	Penalty float64 // As in Answers.
	Derived []float64
	Failure string
	// Gradient is by the term's inputs, or nil.
	Gradient []float64
}

// PointKey tells points apart by their bits.
func PointKey(point []float64) string {
	key, _ := binary.Append(nil, binary.LittleEndian, point) // It cannot fail on floats.
	return string(key)
}

// Sum is a likelihood that adds up terms. Each term's pool does its own retries and
// probes, so a crash in one repeats no call of another.
type Sum struct {
	terms  []*summand
	broken chan error
}

type summand struct {
	Term
	session *Session

	mu      sync.Mutex
	next    uint64
	waiting map[uint64]*promise
}

// promise is a value that is there once done is closed.
type promise struct {
	Value
	key  string
	done chan struct{}
}

// NewSum opens a session for each term, which ends when the term's pool is closed.
func NewSum(terms []Term, notice func(string)) (*Sum, error) {
	sum := &Sum{broken: make(chan error, len(terms))}
	for _, term := range terms {
		term.Run.ID = rand.Text()
		session, err := term.Pool.Open(term.Run)
		if err != nil {
			return nil, err
		}
		t := &summand{Term: term, session: session, waiting: map[uint64]*promise{}}
		sum.terms = append(sum.terms, t)
		go func() { sum.broken <- fmt.Errorf("%s%w", t.label(), t.collect(notice)) }()
	}
	return sum, nil
}

// Broken gives the reason why a term cannot go on.
func (s *Sum) Broken() <-chan error { return s.broken }

func (t *summand) label() string {
	if t.Name == "" {
		return ""
	}
	return "term " + t.Name + ": "
}

// collect keeps promises until the session ends.
func (t *summand) collect(notice func(string)) error {
	for {
		<-t.session.Ready()
		var batch Answers // The values keep its arrays.
		err := t.session.Take(&batch)
		for _, message := range batch.Notices {
			notice(t.label() + message)
		}
		t.mu.Lock()
		for i, number := range batch.Numbers {
			p := t.waiting[number]
			delete(t.waiting, number)
			p.LogLike, p.Derived = batch.LogLikes[i], batch.Derived[i*t.Run.Derived:][:t.Run.Derived]
			if math.IsNaN(p.LogLike) {
				p.Failure, batch.Failures = t.label()+batch.Failures[0].Message, batch.Failures[1:]
			}
			if len(batch.Penalties) > 0 {
				p.Penalty = batch.Penalties[i]
			}
			if len(batch.Gradients) > 0 {
				p.Gradient = batch.Gradients[i]
			}
			close(p.done)
		}
		t.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// places are those of the term's inputs among the sum's.
func (t *summand) places(request *pb.EvaluateRequest) []int {
	places := make([]int, len(t.Run.Inputs))
	for i, name := range t.Run.Inputs {
		places[i] = slices.Index(request.Parameters, name)
	}
	return places
}

// ask gives a promise for each point of a request. A point that the term cannot
// tell from the one before, which last holds, shares that one's.
func (t *summand) ask(request *pb.EvaluateRequest, last *promise) (promises []*promise) {
	places := t.places(request)
	var numbers []uint64
	var points, inputs []float64
	t.mu.Lock()
	defer t.mu.Unlock()
	for point := range slices.Chunk(request.Points, len(request.Parameters)) {
		inputs = worker.AppendInOrder(inputs[:0], point, places)
		if key := PointKey(inputs); last == nil || key != last.key {
			last = &promise{key: key, done: make(chan struct{})}
			if known, ok := t.Known[key]; ok && !request.Probe {
				last.Value = known
				close(last.done)
			} else {
				t.waiting[t.next], numbers, points = last, append(numbers, t.next), append(points, inputs...)
				t.next++
			}
		}
		promises = append(promises, last)
	}
	t.session.Submit(numbers, points)
	return promises
}

// Call gives one term's own values at some points of the sum, known or not.
func (s *Sum) Call(ctx context.Context, term int, parameters []string, points []float64) (values []Value, err error) {
	for _, p := range s.terms[term].ask(&pb.EvaluateRequest{Parameters: parameters, Points: points, Probe: true}, nil) {
		select {
		case <-p.done:
			values = append(values, p.Value)
		case err := <-s.broken:
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return values, nil
}

// identity is empty until every term has shown its own, and if none has one.
func (s *Sum) identity() string {
	var parts []string
	for _, t := range s.terms {
		identity, known := t.session.identity()
		if !known {
			return ""
		} else if identity != "" {
			parts = append(parts, t.label()+identity)
		}
	}
	return strings.Join(parts, "; ")
}

func (s *Session) identity() (identity string, known bool) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.trust.probe == nil {
		return "", false
	}
	return s.trust.probe.Identity, true
}

func (s *Sum) turnedAway() (messages []string) {
	for _, t := range s.terms {
		t.Pool.mu.Lock()
		for _, message := range t.session.trust.turnedAway {
			messages = append(messages, t.label()+message)
		}
		t.Pool.mu.Unlock()
	}
	return messages
}

// Evaluator serves the sum through so many slots.
func (s *Sum) Evaluator(slots int) worker.Evaluator {
	return &adder{s, rand.Text(), make([][]*promise, slots)}
}

type adder struct {
	*Sum
	instance string
	last     [][]*promise // For each slot, each term's latest value.
}

func (a *adder) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Slots: uint32(len(a.last)), Instance: a.instance, EnforcesTimeout: true}
}

func (a *adder) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	count, width := len(request.Numbers), int(request.DerivedCount)
	if a.last[request.Slot] == nil || request.Fresh {
		a.last[request.Slot] = make([]*promise, len(a.terms))
	}
	last, promises := a.last[request.Slot], make([][]*promise, len(a.terms))
	for k, t := range a.terms {
		promises[k] = t.ask(request, last[k])
	}
	response := &pb.EvaluateResponse{LogLikes: make([]float64, count), Derived: make([]float64, count*width)}
	for i := range count {
		derived, failure, penalty := response.Derived[i*width:][:width], "", 0.0
		for k, t := range a.terms {
			p := promises[k][i]
			select {
			case <-p.done:
			case <-ctx.Done():
				return worker.Stopping()
			}
			last[k] = p
			if p.Failure != "" {
				last[k] = nil // A retry has to be a real one.
			}
			failure = cmp.Or(failure, p.Failure)
			if math.IsInf(p.LogLike, -1) || p.Failure != "" && t.ExcludeFailures {
				penalty += cmp.Or(p.Penalty, math.Inf(-1))
			}
			response.LogLikes[i] += p.LogLike
			for j, place := range t.Derived {
				derived[place] = p.Derived[j]
			}
			if t.ChiSquared >= 0 {
				derived[t.ChiSquared] = -2 * p.LogLike
			}
		}
		if penalty < 0 {
			response.LogLikes[i] = penalty
		} else if failure != "" {
			response.Errors = append(response.Errors, &pb.PointError{Index: uint32(i), Message: failure})
		}
	}
	if request.WantsGradients {
		a.addGradients(request, promises, response)
	}
	response.Identity = a.identity()
	return response
}

// addGradients gives a gradient to each point at which every term has one.
func (s *Sum) addGradients(request *pb.EvaluateRequest, promises [][]*promise, response *pb.EvaluateResponse) {
	var places [][]int
	for i := range request.Numbers {
		if slices.ContainsFunc(promises, func(term []*promise) bool { return term[i].Gradient == nil }) {
			continue
		}
		gradient := worker.GradientAt(response, i, len(request.Numbers), len(request.Parameters))
		clear(gradient)
		for k, t := range s.terms {
			if k == len(places) {
				places = append(places, t.places(request))
			}
			for j, place := range places[k] {
				gradient[place] += promises[k][i].Gradient[j]
			}
		}
	}
}

// AttachSum makes a sum the pool's worker, with as many slots as its largest term
// has had.
func (p *Pool) AttachSum(sum *Sum) {
	p.tasks.Go(func() {
		for slots := 0; ; {
			wanted := 1
			for _, t := range sum.terms {
				_, size := t.Pool.Size()
				wanted = max(wanted, size)
			}
			turnedAway := sum.turnedAway()
			p.mu.Lock()
			p.turnedAway = turnedAway
			p.mu.Unlock()
			if more := min(wanted-slots, worker.MaxSlots); more > 0 && p.Attach(sum.Evaluator(more)) == nil {
				slots += more
			}
			select {
			case err := <-sum.broken:
				p.fail(err)
				return
			default:
			}
			if !sleep(p.ctx, tick) {
				return
			}
		}
	})
}
