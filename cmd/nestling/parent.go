package main

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/worker/packed"
)

// parent is the client library, if any, that started nestling as its private
// server. The two talk over inherited files, so there is no port to guard.
var parent struct {
	pid   int // Nestling stops when this process ends, and shows progress as JSON lines.
	calls int // A socket on which the parent answers packed batches.
	// fingerprint is that of the parent's likelihood, whose command names only temporary files.
	fingerprint string
	name        string // Its script or function, after which a run with no name is named.
	samples     string // A file in which the parent wants the samples, packed.
	running     string // A file in which it wants each running result.
	// temporary means that the user named no output folder, and may never look into it.
	temporary bool
}

func addParentFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.IntVar(&parent.pid, "parent", 0, "")
	flags.IntVar(&parent.calls, "parent-calls", 0, "")
	flags.StringVar(&parent.fingerprint, "parent-fingerprint", "", "")
	flags.StringVar(&parent.name, "parent-name", "", "")
	flags.StringVar(&parent.samples, "parent-samples", "", "")
	flags.StringVar(&parent.running, "parent-running", "", "")
	flags.BoolVar(&parent.temporary, "parent-temporary", false, "")
	for _, name := range []string{"parent", "parent-calls", "parent-fingerprint", "parent-name", "parent-samples", "parent-running", "parent-temporary"} {
		flags.Lookup(name).Hidden = true
	}
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		atomicfile.Durable = !parent.temporary
		if parent.pid != 0 {
			command.SetContext(whileParentLives(command.Context()))
		}
	}
}

// whileParentLives polls, since a pipe would be held open by the parent's forks.
func whileParentLives(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		for os.Getppid() == parent.pid {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return ctx
}

func tellParent(kind string, value any) {
	_ = json.NewEncoder(os.Stderr).Encode(map[string]any{kind: value}) // A parent that is gone stops the run anyway.
}

// showParent leaves the summary on one line, and then the packed samples. One file keeps the two in step.
func showParent(run report.Run) {
	run.Result = report.Sketch(run.Result, len(run.Space.ColumnNames()))
	err := atomicfile.Write(parent.running, func(w *bufio.Writer) error {
		if err := json.NewEncoder(w).Encode(report.Summarize(run)); err != nil {
			return err
		}
		return report.PackedSamples(parent.running, run).Fill(w)
	})
	if err != nil {
		tellParent("notice", "cannot pass on the running result: "+err.Error())
	}
}

func attachParent(workers *pool.Pool, slots int) error {
	link, err := linkToParent(slots)
	if err != nil {
		return err
	}
	return workers.Attach(link)
}

func linkToParent(slots int) (*packed.Link, error) {
	// Only then does Go poll the socket, and not hold a thread in each read.
	if err := syscall.SetNonblock(parent.calls, true); err != nil {
		return nil, err
	}
	return packed.NewLink(os.NewFile(uintptr(parent.calls), "calls"), slots), nil
}
