package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/owned"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
)

// fetchFlags let show, export and plot read a run of a service.
type fetchFlags struct {
	server   string
	security auth.Options
}

func (f *fetchFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", "", "read the run, named by its id or its local folder, from the nestling serve at this `address`")
	f.security.DialFlags(flags)
}

// remoteRun takes an id, or anything that names a folder which has one.
func remoteRun(argument string) (id, dir string) {
	dir = outputFolder(argument)
	if kept, err := os.ReadFile(filepath.Join(dir, remoteIDFile)); err == nil {
		return strings.TrimSpace(string(kept)), dir
	}
	return argument, url.PathEscape(argument) + ".out"
}

// fetch has the service write an export, and hands use a folder with its files.
func (f *fetchFlags) fetch(ctx context.Context, request *pb.ExportRunRequest, use func(staging string, run *pb.Run) error) error {
	client, err := nestling.Connect(f.server, f.security)
	if err != nil {
		return badInput(err)
	}
	defer client.Close()
	run, err := client.GetRun(ctx, &pb.GetRunRequest{Id: request.Id})
	if err != nil {
		return remoteError(f.server, err)
	}
	staging, err := os.MkdirTemp("", "nestling-export")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := client.Export(ctx, request, staging); err != nil {
		return remoteError(f.server, err)
	}
	return use(staging, run)
}

func (f *fetchFlags) show(ctx context.Context, argument string, asJSON, all bool) error {
	id, _ := remoteRun(argument)
	return f.fetch(ctx, &pb.ExportRunRequest{Id: id, Format: "json"}, func(staging string, run *pb.Run) error {
		if run.Error != "" {
			fmt.Fprintln(os.Stderr, "nestling:", printable(run.Error))
		}
		var summary report.Summary
		data, err := os.ReadFile(filepath.Join(staging, report.ResultFile))
		if err = errors.Join(err, json.Unmarshal(data, &summary)); err != nil {
			return fmt.Errorf("the service's result cannot be read: %w", err)
		}
		return printSummary(summary, asJSON, all)
	})
}

// save writes an export to out, which is a folder if the format has one. Dir is the
// run's local folder, if it has one.
func (f *fetchFlags) save(ctx context.Context, request *pb.ExportRunRequest, dir, out string) error {
	return f.fetch(ctx, request, func(staging string, run *pb.Run) error {
		var files []owned.File
		err := fs.WalkDir(os.DirFS(staging), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && path != owned.LedgerName {
				_, within, _ := strings.Cut(path, "/")
				files = append(files, owned.Copy(filepath.Join(out, within), filepath.Join(staging, path)))
			}
			return err
		})
		if err != nil {
			return err
		}
		ledger := owned.Elsewhere(request.Id)
		if owned.Within(dir, out) {
			if ledger, err = fetchedLedger(dir, request.Id); err != nil {
				return err
			}
		}
		return announce(out, statusOf(run), ledger.Write(files...))
	})
}

// fetchedLedger is that of the local folder of a service's run. If the folder names
// the run and has no ledger, the outputs in it are the run's.
func fetchedLedger(dir, id string) (owned.Ledger, error) {
	ledger := owned.In(dir, id)
	if kept, _ := remoteRun(dir); kept != id || kept == dir {
		return ledger, nil
	}
	return ledger, ledger.Start(report.Outputs(dir, report.Run{})...)
}
