package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/owned"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
	"github.com/nestling/nestling/worker"
)

// remoteIDFile, in the output folder, lets the same command find its run again.
const remoteIDFile = "remote-id"

// remoteError words the error of a call to the service, and picks its exit status.
func remoteError(address string, err error) error {
	answer, ofService := status.FromError(err)
	switch {
	case !ofService:
		return err
	case answer.Code() == codes.InvalidArgument, answer.Code() == codes.FailedPrecondition, answer.Code() == codes.NotFound:
		return badInput(errors.New(answer.Message()))
	}
	return fmt.Errorf("the service at %s: %s", address, auth.Explain(err))
}

func (f *runFlags) runRemotely(ctx context.Context, file *runfile.File, choseWorkers bool) error {
	switch local := usesLocalWorkers(file); {
	case file.Likelihood.Emulator != "" && !file.Likelihood.OnEmulator():
		return badInput(errors.New("a service opens no file for a client; remove likelihood.emulator, or run without --server"))
	case len(file.Likelihood.Terms) > 0 && poolsOf(file) != nil:
		return badInput(errors.New("the terms of a sum are added up here, so none can be a pool of the service; run with --listen in place of --server"))
	case !local && file.Likelihood.Pool == "":
		return badInput(errors.New("a service dials no address and opens no file for a client; " +
			"give --pool NAME, or make the run file's likelihood `pool: NAME`, and join workers to it with nestling worker"))
	case !local && choseWorkers:
		return badInput(errors.New("--workers is for a command or a program; a pool has the workers that join it"))
	case f.workers < 1 || f.workers > worker.MaxSlots:
		return badInput(fmt.Errorf("--workers is %d; give a number from 1 to %d", f.workers, worker.MaxSlots))
	}
	client, err := nestling.Connect(f.server, f.security)
	if err != nil {
		return badInput(err)
	}
	defer client.Close()
	id, err := f.remoteID(file)
	if err != nil {
		return err
	}
	var summary report.Summary
	if usesLocalWorkers(file) {
		summary, err = f.attachLocalWorkers(ctx, client, id, file)
	} else if err = f.submit(ctx, client, id, file, ""); err == nil {
		summary, err = f.watch(ctx, client, id)
	}
	if _, settled := errors.AsType[exitError](err); settled {
		return err
	} else if err != nil && ctx.Err() != nil {
		return exitError{exitStopped, fmt.Errorf("the run goes on at the service. The same command watches it again, "+
			"and `nestling cancel %s --server %s` stops it", id, f.server)}
	} else if err != nil {
		return remoteError(f.server, err)
	}
	if summary.Status == server.Cancelled {
		if err := printSummary(summary, f.json, false); err != nil {
			return err
		}
		return exitError{exitStopped, errors.New("the run was cancelled at the service; the same command resumes it")}
	}
	return f.conclude(summary, file)
}

// keptID reads the id of the folder's run, if it has one.
func (f *runFlags) keptID() (string, error) {
	if _, err := os.Stat(filepath.Join(f.out, store.FileName)); err == nil {
		return "", badInput(fmt.Errorf("%s holds a run that was made here, without a service; choose another folder with --out", f.out))
	}
	kept, err := os.ReadFile(filepath.Join(f.out, remoteIDFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(kept)), err
}

// remoteID gives the id of the folder's run, or makes one and keeps it. It refuses
// a folder in which the run's files would replace others.
func (f *runFlags) remoteID(file *runfile.File) (string, error) {
	kept, err := f.keptID()
	if err != nil {
		return "", err
	}
	id := cmp.Or(kept, strings.ToLower(rand.Text()[:12]))
	ledger, err := fetchedLedger(f.out, id)
	if err != nil {
		return "", err
	}
	outputs := report.Outputs(f.out, report.Run{OnEmulator: file.Likelihood.Emulator != ""})
	if err := ledger.Check(owned.Absent(outputs...)...); err != nil || kept != "" {
		return id, err
	}
	return id, ledger.Write(owned.Text(filepath.Join(f.out, remoteIDFile), id+"\n"))
}

// submit starts or resumes the run. The fingerprint is empty if the workers' code cannot be seen from here.
func (f *runFlags) submit(ctx context.Context, client *nestling.Client, id string, file *runfile.File, fingerprint string) error {
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	_, err = client.ResumeRun(ctx, &pb.ResumeRunRequest{
		Id: id, RunFile: string(text), Parallel: uint32(f.parallel), RetryFailed: f.retryFailed, Fingerprint: fingerprint,
	})
	if status.Code(err) == codes.NotFound {
		if _, err := os.Stat(filepath.Join(f.out, report.ResultFile)); err == nil { // These files may be all that is left of it.
			return badInput(fmt.Errorf("%s has the results of the run %s, which the service at %s does not have for this token; "+
				"to start a new run, move that folder or choose another with --out", f.out, id, f.server))
		}
		_, err = client.CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: string(text), Parallel: uint32(f.parallel), Fingerprint: fingerprint})
	}
	if status.Code(err) == codes.AlreadyExists {
		return badInput(fmt.Errorf("%s belongs to the run %s, which is not this token's; use its owner's token, or another folder with --out", f.out, id))
	}
	return err
}

// watch waits for a run's end, and fetches its files.
func (f *runFlags) watch(ctx context.Context, client *nestling.Client, id string) (summary report.Summary, err error) {
	var progress atomic.Pointer[pb.Progress]
	screen := newDisplay(progress.Load)
	defer screen.close()
	screen.say(fmt.Sprintf("watching run %s at %s", id, f.server))
	run, err := client.Watch(ctx, id, func(run *pb.Run) {
		for _, message := range run.Notices {
			screen.say(message)
		}
		if run.State == pb.Run_STATE_RUNNING {
			progress.Store(run.Progress)
		}
	})
	switch {
	case run.GetState() == pb.Run_STATE_REFUSED:
		return summary, badInput(err)
	case run.GetState() == pb.Run_STATE_HELD:
		return summary, exitError{exitStopped, err}
	case err != nil:
		return summary, err
	}
	if err := json.Unmarshal([]byte(run.GetResult().GetJson()), &summary); err != nil {
		return summary, fmt.Errorf("the service's result cannot be read: %w", err)
	}
	if run.State != pb.Run_STATE_FINISHED {
		return summary, nil
	}
	return summary, client.Download(ctx, id, f.out)
}

// clientCommand gives a command the flags to reach a service, and a client of it.
func clientCommand(command *cobra.Command, work func(context.Context, *nestling.Client, []string) error) *cobra.Command {
	var security auth.Options
	address := command.Flags().String("server", defaultAddress, "the `address` of the nestling serve")
	security.DialFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := nestling.Connect(*address, security)
		if err != nil {
			return badInput(err)
		}
		defer client.Close()
		if err := work(command.Context(), client, args); err != nil {
			return remoteError(*address, err)
		}
		return nil
	}
	return command
}

func newRunsCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "runs",
		Short:   "List the runs of a service",
		Example: "  nestling runs --server head-node:7433",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, client *nestling.Client, _ []string) error {
		runs, err := listRuns(ctx, client)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tOWNER\tCREATED\tPOOL\tSTATUS\tCALLS\tSIZE\tLN Z\tNAME")
		for _, run := range runs {
			evidence := math.NaN()
			if run.Progress != nil {
				evidence = run.Progress.LogEvidence
			}
			fmt.Fprintln(table, printable(strings.Join([]string{
				run.Id, run.Owner, run.CreateTime.AsTime().Local().Format(time.DateTime), run.Pool, statusOf(run),
				grouped(run.Progress.GetCalls()), humanize.Bytes(run.SizeBytes), formatEvidence(evidence, run.Progress.GetLogEvidenceError()), run.Name,
			}, "\t")))
		}
		return table.Flush()
	})
}

func listRuns(ctx context.Context, client *nestling.Client) (runs []*pb.Run, err error) {
	for request := (&pb.ListRunsRequest{}); ; {
		page, err := client.ListRuns(ctx, request)
		if err != nil {
			return nil, err
		}
		runs, request.PageToken = append(runs, page.Runs...), page.NextPageToken
		if request.PageToken == "" {
			return runs, nil
		}
	}
}

func statusOf(run *pb.Run) string {
	if run.Result != nil {
		return run.Result.Status
	}
	return strings.ToLower(strings.TrimPrefix(run.State.String(), "STATE_"))
}

func newCancelCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run of a service, by its id or name, keeping its calls",
		Example: "  nestling cancel k3v9q2m7x1ab --server head-node:7433",
		Args:    oneArgument(runArgument),
	}, func(ctx context.Context, client *nestling.Client, args []string) error {
		run, err := client.CancelRun(ctx, &pb.CancelRunRequest{Id: remoteRun(args[0])})
		if err == nil {
			fmt.Println(printable(run.Id + ": " + statusOf(run)))
		}
		return err
	})
}

func newResumeCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "resume RUN",
		Short:   "Go on with a cancelled, held or failed run of a service, by its id or name",
		Example: "  nestling resume k3v9q2m7x1ab --server head-node:7433",
		Args:    oneArgument(runArgument),
	}, func(ctx context.Context, client *nestling.Client, args []string) error {
		run, err := client.ResumeRun(ctx, &pb.ResumeRunRequest{Id: remoteRun(args[0])})
		if err == nil {
			fmt.Println(printable(run.Id + ": " + statusOf(run)))
		}
		return err
	})
}

func newDeleteCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "delete RUN...",
		Short:   "Remove stopped runs from a service, by id or name, with their calls and files",
		Example: "  nestling delete k3v9q2m7x1ab p4w8r1n6y2cd --server head-node:7433",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("delete takes one or more of the ids or names that nestling runs shows")
			}
			return nil
		},
	}, func(ctx context.Context, client *nestling.Client, args []string) error {
		var refusals []error
		for _, name := range args {
			id, err := client.ID(ctx, remoteRun(name))
			if err == nil {
				_, err = client.DeleteRun(ctx, &pb.DeleteRunRequest{Id: id})
			}
			switch status.Code(err) {
			case codes.OK:
				fmt.Println(printable(id + ": deleted"))
			case codes.NotFound, codes.FailedPrecondition: // The others can still go.
				refusals = append(refusals, errors.New(status.Convert(err).Message()))
			default:
				return err
			}
		}
		if refusals != nil {
			return badInput(errors.Join(refusals...))
		}
		return nil
	})
}
