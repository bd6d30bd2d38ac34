// Package nestling connects Go programs to nestling: a Worker serves a likelihood
// to runs, by listening for them or by dialling in to a service, and a Client
// submits runs to a service and watches them.
package nestling

import (
	"context"
	"log"
	"time"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/worker"
)

// Security holds the token and the TLS settings of a connection. Its fields are
// Token, TokenFile, CertFile, KeyFile, CAFile, ClientCAFile and Plaintext, which
// match the flags of the nestling command. The zero value is all that one user needs
// on one machine.
type Security = auth.Options

// Worker serves a likelihood. Only LogLike is required.
type Worker struct {
	// LogLike returns ln L at params, and fills derived. It must not keep either
	// slice. -Inf excludes the point. An error, a panic, NaN or +Inf is a failed
	// call, whose message the run stores.
	LogLike func(params, derived []float64) (float64, error)
	// WithGradient, if set, is called in place of LogLike by runs that can use gradients.
	// It also fills gradient, with the derivative of ln L by each of params.
	WithGradient func(params, derived, gradient []float64) (float64, error)
	// Params, if set, names the sampled and fixed parameters in the order that
	// LogLike wants them. Otherwise they come in the order of the run file.
	Params []string
	// Derived is how many derived values LogLike gives.
	Derived int
	// ID is the version of the code and data. A run takes workers of one ID only.
	ID string
	// Slots is how many calls may run at once. Zero means one.
	//
	// Go cannot end a call that hangs past the run's timeout. With one slot, the
	// worker takes no other until it returns. With more, it is left running.
	Slots int

	// Drain is how long the calls under way may take once the context has ended, as
	// one from signal.NotifyContext does on SIGTERM. No new call begins meanwhile.
	// Zero stops the worker at once.
	Drain time.Duration

	Security Security
	// Wait is how long Join tries to reach the service for the first time. Zero
	// means ten seconds.
	Wait time.Duration
	// Log is told of joining, of lost connections and of being turned away. If it
	// is nil, the standard logger is.
	Log func(message string)
}

// Listener is a worker that is bound to its address.
type Listener struct {
	server    *auth.Server
	evaluator *evaluator
}

// ListenAndServe answers runs that name address, a HOST:PORT, until ctx ends.
func (w Worker) ListenAndServe(ctx context.Context, address string) error {
	listener, err := w.Listen(address)
	if err != nil {
		return err
	}
	return listener.Serve(ctx)
}

// Listen binds an address, whose port may be 0. Call Serve next.
func (w Worker) Listen(address string) (*Listener, error) {
	evaluator, err := newEvaluator(w)
	if err != nil {
		return nil, err
	}
	server, err := w.Security.ListenService(address)
	if err != nil {
		return nil, err
	}
	return &Listener{server, evaluator}, nil
}

// Addr is the address for a run file to name.
func (l *Listener) Addr() string { return l.server.Addr() }

// Serve answers runs until ctx ends, and then returns nil.
func (l *Listener) Serve(ctx context.Context) error {
	return worker.Serve(ctx, l.server, l.evaluator, worker.Departure{Drain: l.evaluator.Drain})
}

// Join works for a pool of the service at server, a HOST:PORT, until ctx ends, and
// then returns nil. If the connection drops, calls go on, and their answers are
// handed over when it is back.
func (w Worker) Join(ctx context.Context, server, pool string) error {
	evaluator, err := newEvaluator(w)
	if err != nil {
		return err
	}
	if w.Log == nil {
		w.Log = func(message string) { log.Print("nestling: ", message) }
	}
	return worker.Join(ctx, worker.Membership{
		Server: server, Pool: pool, Options: w.Security, Wait: w.Wait, Log: w.Log, Departure: worker.Departure{Drain: w.Drain},
	}, evaluator)
}
