package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nestling/nestling/internal/atomicfile"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/service"
)

type runFlags struct {
	sourceFlags
	out, method, server string
	pool, metrics       string
	seed                uint64
	parallel            int
	maxTime             timeLimit
	json, retryFailed   bool
}

func newRunCommand() *cobra.Command {
	f := runFlags{sourceFlags: sourceFlags{workers: cores()}}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Compute the evidence and the posterior that a run file describes",
		Long: `Compute the evidence and the posterior that a run file describes.

Every call of the likelihood is stored. The same command resumes a run that was
stopped, and extends a finished one if its target is now stricter.

Exit status: 0 converged; 1 failure; 2 bad input; 3 finished, but missed its
target; 4 stopped, and can be resumed.`,
		Example: `  nestling run run.yaml
  nestling run run.yaml --workers 16 --max-time 11h30m
  nestling run run.yaml --seed 1 --parallel 64 --json     # the same bits every time
  nestling run run.yaml --server head-node:7433           # on a nestling serve`,
		Args: oneArgument("the run file"),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := f.load(command, args[0])
			if err != nil {
				return badInput(err)
			}
			f.out = cmp.Or(f.out, defaultFolder(args[0]))
			if f.server != "" {
				return f.runRemotely(command.Context(), file, command.Flags().Changed("workers"))
			}
			return f.runLocally(command.Context(), file)
		},
	}
	flags := command.Flags()
	f.addLocal(flags)
	flags.StringVar(&f.method, "method", "", "the `method`, in place of the run file's")
	flags.StringVar(&f.server, "server", "", "submit the run to the nestling serve at this `address`")
	flags.StringVar(&f.pool, "pool", "", "use the pool of this `name`, in place of the run file's source")
	for _, local := range []string{"max-time", "listen", "metrics"} {
		command.MarkFlagsMutuallyExclusive("server", local)
	}
	return command
}

// addLocal adds the flags of a run that is made here.
func (f *runFlags) addLocal(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.out, "out", "", "the output `folder` (default: beside the run file, run.out for run.yaml)")
	flags.Uint64Var(&f.seed, "seed", 0, "the random `seed` (default: the run file's, else a random one)")
	flags.IntVar(&f.parallel, "parallel", 0, "the most `points` asked for and not yet answered (default: follows the workers)")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON, in place of the summary")
	flags.Var(&f.maxTime, "max-time", "stop within this `time`, such as 90 or 11h30m, with no call left unfinished")
	flags.BoolVar(&f.retryFailed, "retry-failed", false, "call the points that failed again")
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics for Prometheus at this `address`, to holders of the token")
	f.add(flags)
}

func defaultFolder(runFile string) string {
	if extension := filepath.Ext(runFile); extension != ".out" {
		runFile = strings.TrimSuffix(runFile, extension)
	}
	return runFile + ".out"
}

// load reads the run file, and applies the flags that override it.
func (f *runFlags) load(command *cobra.Command, path string) (*runfile.File, error) {
	if command.Flags().Changed("parallel") && (f.parallel < 1 || f.parallel > server.MaxParallel) {
		return nil, fmt.Errorf("--parallel is %d; give a number from 1 to %d", f.parallel, server.MaxParallel)
	}
	file, err := runfile.Load(path)
	if err != nil {
		return nil, err
	}
	if parent.pid != 0 { // The file is a temporary one, and its paths are the parent's.
		if file.Folder, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	if command.Flags().Changed("parent-name") {
		path = parent.name
	}
	file.Name = cmp.Or(file.Name, runfile.DefaultName(path))
	if command.Flags().Changed("method") {
		if file.Method, err = runfile.ParseMethod(f.method); err != nil {
			return nil, fmt.Errorf("--method: %w", err)
		}
	}
	if command.Flags().Changed("seed") {
		file.Seed = &f.seed
	}
	if f.pool != "" {
		file.Likelihood = service.OnPool(file.Likelihood, f.pool)
	}
	if f.server == "" {
		if err := f.check(file); err != nil {
			return nil, err
		}
	}
	return file, server.CheckSettings(file)
}

func (f *runFlags) runLocally(ctx context.Context, file *runfile.File) error {
	// A small run would spend a fifth of its time on collecting a tiny heap. These pages are never touched.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	options := server.Options{Parallel: f.parallel, RetryFailed: f.retryFailed, Fingerprint: fingerprint(file)}
	if f.maxTime > 0 {
		options.Deadline = time.Now().Add(time.Duration(f.maxTime))
	}
	if _, err := os.Stat(filepath.Join(f.out, remoteIDFile)); err == nil {
		return badInput(fmt.Errorf("%s says that a service has this folder's run; give --server to go on with it, "+
			"or choose another folder with --out", filepath.Join(f.out, remoteIDFile)))
	}
	var warmStart *server.WarmStart
	if f.reweighting != nil {
		warmStart = f.reweighting.WarmStart
	}
	driver, err := server.OpenFrom(ctx, f.out, file, warmStart)
	if errors.Is(err, context.Canceled) {
		return exitError{status: exitStopped}
	} else if err != nil {
		return err
	}
	summary, err := f.drive(ctx, driver, file, options)
	if err = cmp.Or(err, driver.Close()); err != nil {
		return err
	}
	return f.conclude(summary, file)
}

func (f *runFlags) drive(ctx context.Context, driver *server.Driver, file *runfile.File, options server.Options) (report.Summary, error) {
	screen := newDisplay(func() *pb.Progress { return service.ProgressMessage(driver.Progress()) })
	defer screen.close()
	workers, err := f.open(ctx, file, f.inFolder(f.out), screen.say)
	if err != nil {
		return report.Summary{}, err
	}
	if f.metrics != "" {
		var stop func()
		if options.Observer, stop, err = f.serveMetrics(driver, file, workers.Pool, screen.say); err != nil {
			workers.close()
			return report.Summary{}, err
		}
		defer stop()
	}
	if calls := driver.StoredCalls(); calls > 0 {
		screen.say(fmt.Sprintf("resuming the run in %s, which has made %s calls", f.out, grouped(uint64(calls))))
	} else {
		screen.say(fmt.Sprintf("starting a run in %s, with seed %d", f.out, driver.Seed()))
	}

	drain := make(chan struct{})
	go func() {
		<-warnings
		screen.say("stopping, as asked, once the calls under way have finished")
		close(drain)
	}()
	options.Drain, options.Notice = drain, screen.say
	if parent.running != "" {
		options.Running = showParent
	}
	outcome, err := driver.Run(ctx, workers.Pool, options)
	screen.close()

	// Workers wind down while the files are written.
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		workers.close()
	}()
	defer func() { <-closed }()
	if err != nil {
		return report.Summary{}, err
	}
	outcome.Deferred = parent.temporary && outcome.Status != server.Cancelled // A stopped run's folder is kept.
	return writeOutputs(ctx, driver, outcome)
}

// writeOutputs gives up soon after a signal. The calls are stored by then, and
// the same command writes the files again.
func writeOutputs(ctx context.Context, driver *server.Driver, outcome report.Run) (report.Summary, error) {
	var summary report.Summary
	written := make(chan error, 1)
	go func() {
		var err error
		summary, err = driver.WriteOutputs(ctx, outcome)
		if err == nil && parent.samples != "" && (outcome.Status != server.Cancelled || ctx.Err() == nil) {
			err = atomicfile.Write(parent.samples, report.PackedSamples(parent.samples, outcome).Fill)
		}
		written <- err
	}()
	var err error
	select {
	case err = <-written:
	case <-ctx.Done():
		select {
		case err = <-written:
		case <-time.After(500 * time.Millisecond):
			brief := outcome
			brief.Status, brief.Result = server.Cancelled, nil
			return report.Summarize(brief), nil
		}
	}
	if err != nil {
		return summary, fmt.Errorf("cannot write the output files: %w\nThe calls are stored, and the same command writes the files again", err)
	}
	return summary, nil
}

// conclude prints the result, and gives the exit status that goes with it.
func (f *runFlags) conclude(summary report.Summary, file *runfile.File) error {
	if err := printSummary(summary, f.json, false); err != nil {
		return err
	}
	if summary.Status == server.Cancelled {
		return exitError{exitStopped, fmt.Errorf("stopped; the calls are stored in %s, and the same command resumes the run", f.out)}
	}
	fmt.Fprintln(os.Stderr, printable("nestling: the results are in "+f.out))
	if summary.Status == server.Converged || summary.Status == server.Unverified && !file.Verify {
		return nil
	}
	return exitError{status: exitMissed}
}

func printSummary(summary report.Summary, asJSON, all bool) error {
	if asJSON {
		return summary.WriteJSON(os.Stdout)
	}
	text := summary.Text
	if all {
		text = summary.FullText
	}
	_, err := fmt.Print(printable(text()))
	return err
}

// timeLimit is a flag for a positive time, in seconds unless it has units.
type timeLimit time.Duration

func (t *timeLimit) Type() string { return "time" }

func (t *timeLimit) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *timeLimit) Set(text string) error {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit <= 0 {
		return errors.New("give a positive time, such as 90, 45m or 11h30m")
	}
	*t = timeLimit(limit)
	return nil
}
