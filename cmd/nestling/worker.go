package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/launch"
	"github.com/nestling/nestling/worker/lineproto"
)

type workerFlags struct {
	listen     string
	runFile    string
	drain      time.Duration
	membership worker.Membership
	command    lineproto.Command
	security   auth.Options
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	command := &cobra.Command{
		Use:   "worker (--listen ADDR | --server ADDR --pool NAME) [flags] (--program FILE | -- COMMAND...)",
		Short: "Serve a likelihood program to runs on other machines",
		Long: `Run a likelihood program as a gRPC worker. The program reads one line of numbers
for each point, and answers "@lnL VALUE". It is started again if it crashes or hangs.
With --program, the likelihood is instead the "program" source of a run file.

With --listen, runs call the worker, and name it under likelihood.address. The
address is printed on standard output. With --server, the worker dials in to a pool
of "nestling serve", which works from behind a firewall or in a batch job.

On SIGTERM or Ctrl-C it takes no new call, hands over those under way if they end
within --drain, and exits with status 0. A second signal stops it at once.`,
		Example: `  # Four copies, for a run file with "address: 127.0.0.1:7001"
  nestling worker --listen 127.0.0.1:7001 --workers 4 -- python3 like.py

  # For other machines, on a trusted network
  NESTLING_TOKEN=secret nestling worker --listen :7001 --plaintext -- ./like

  # In a batch job, for a run file with "pool: cmb"
  nestling worker --server login1:7000 --tls-ca ca.pem --pool cmb -- ./like

  # An unchanged code, for "nestling run run.yaml --server login1:7000 --pool cmb"
  nestling worker --server login1:7000 --tls-ca ca.pem --pool cmb --program run.yaml`,
		DisableFlagsInUseLine: true,
		Args:                  func(_ *cobra.Command, args []string) error { return f.check(args) },
		RunE: func(command *cobra.Command, args []string) error {
			f.command.Args = args
			return f.run(command)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // The program's flags are its own, even without "--".
	flags.StringVar(&f.listen, "listen", "", "wait for runs at this `address`; port 0 picks a free one")
	flags.StringVar(&f.membership.Server, "server", "", "dial in to the service at this `address`")
	flags.StringVar(&f.membership.Pool, "pool", "", "`name` of the pool to join, with --server")
	flags.DurationVar(&f.membership.Wait, "wait", worker.DefaultWait, "how long to try to reach --server at first; once joined, it reconnects for ever")
	flags.StringVar(&f.membership.Health, "health", "", "with --server, let \"nestling health\" at this loopback `address` pass while the worker is in its pool")
	flags.DurationVar(&f.drain, "drain", 5*time.Second, "how long SIGTERM waits for the calls under way")
	flags.StringVar(&f.runFile, "program", "", "serve the program source of this run `file`, in place of a command")
	flags.IntVar(&f.command.Copies, "workers", 1, "copies of the program to run")
	flags.DurationVar(&f.command.StartupTimeout, "startup-timeout", 0, "time allowed until the program's @ready or first answer")
	flags.StringVar(&f.command.LogDir, "logs", "", "keep each copy's output in this `folder`, not on standard error")
	f.security.ServerFlags(flags)
	f.security.DialFlags(flags)
	return command
}

func (f *workerFlags) check(args []string) error {
	listening := f.listen != ""
	switch {
	case listening == (f.membership.Server != ""):
		return errors.New("worker needs either --listen ADDR or --server ADDR --pool NAME")
	case listening == (f.membership.Pool != ""):
		return errors.New("--server and --pool go together")
	case (len(args) == 0) == (f.runFile == ""):
		return errors.New("worker needs the likelihood's command, after --, or else --program FILE")
	case f.command.Copies < 1 || f.command.Copies > worker.MaxSlots:
		return fmt.Errorf("--workers is %d, and has to be from 1 to %d", f.command.Copies, worker.MaxSlots)
	case f.command.StartupTimeout < 0 || f.membership.Wait <= 0:
		return errors.New("--startup-timeout and --wait have to be positive")
	case listening && f.membership.Health != "":
		return errors.New("--health goes with --server; a worker that listens answers checks at its own address")
	case f.drain < 0:
		return fmt.Errorf("--drain is %v, and cannot be negative", f.drain)
	case listening && f.security.CAFile != "":
		return errors.New("--tls-ca goes with --server; a worker that listens takes --tls-cert and --tls-key")
	case !listening && f.security.ClientCAFile != "":
		return errors.New("--tls-client-ca goes with --listen; a worker that dials in takes --tls-ca")
	}
	return nil
}

func (f *workerFlags) start() (likelihood launch.Likelihood, err error) {
	c := f.command
	options := launch.Options{Copies: c.Copies, LogDir: c.LogDir, Log: c.Log}
	file := &runfile.File{Likelihood: runfile.Likelihood{Source: runfile.Source{Command: c.Args, StartupTimeout: runfile.Duration(c.StartupTimeout)}}}
	if f.runFile == "" {
		return launch.Open(file, options)
	}
	if file, err = runfile.Load(f.runFile); err != nil {
		return likelihood, err
	}
	if file.Likelihood.Program == nil {
		return likelihood, fmt.Errorf("the likelihood of %s is not a program; for a command, give it after --", f.runFile)
	}
	if c.LogDir != "" { // Other workers may have been given the same folder.
		options.Scratch = filepath.Join(c.LogDir, "scratch-"+strings.ToLower(rand.Text()[:8]))
	}
	return launch.Open(file, options)
}

func (f *workerFlags) run(command *cobra.Command) error {
	var server *auth.Server
	if f.listen != "" {
		var err error
		if server, err = f.security.ListenService(f.listen); err != nil {
			return badInput(err)
		}
		defer server.Close()
	}
	f.command.Log = command.ErrOrStderr()
	log := func(message string) {
		fmt.Fprintln(command.ErrOrStderr(), time.Now().Format(time.DateTime), message)
	}
	ctx := command.Context()
	hurry, release := secondSignal()
	defer release()
	defer context.AfterFunc(ctx, func() {
		log(fmt.Sprintf("stopping; calls under way have up to %v, unless another signal comes", f.drain))
	})()

	var evaluator worker.Evaluator = worker.Unstarted{}
	likelihood, err := f.start()
	broken := likelihood.Broken
	if err == nil {
		defer likelihood.Close()
		evaluator = likelihood.Evaluator
	} else { // Whoever waits for this worker may have no sight of its log.
		failure := make(chan error, 1)
		failure <- badInput(err)
		broken = failure
	}
	departure := worker.Departure{Drain: f.drain, Hurry: hurry, Broken: broken}
	if server != nil {
		fmt.Fprintln(command.OutOrStdout(), "listening on", server.Addr())
		return worker.Serve(ctx, server, evaluator, departure)
	}
	f.membership.Options, f.membership.Log, f.membership.Departure = f.security, log, departure
	return worker.Join(ctx, f.membership, evaluator)
}

// secondSignal gives a channel that is closed when the user has asked twice for a stop.
func secondSignal() (hurry <-chan struct{}, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		defer signal.Stop(signals)
		for range 2 {
			select {
			case <-signals:
			case <-ctx.Done():
			}
		}
	}()
	return ctx.Done(), stop
}
