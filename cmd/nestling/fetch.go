package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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
	flags.StringVar(&f.server, "server", "", "read the run, named by its id, its name or its local folder, from the nestling serve at this `address`")
	f.security.DialFlags(flags)
}

// link is a connection to the service that has a run.
type link struct {
	*nestling.Client
	address string
	run     *pb.Run
	dir     string // The run's local folder, which may not exist.
}

func (f *fetchFlags) open(ctx context.Context, argument string) (*link, error) {
	client, err := nestling.Connect(f.server, f.security)
	if err != nil {
		return nil, badInput(err)
	}
	l := &link{Client: client, address: f.server, dir: outputFolder(argument)}
	if l.run, err = client.GetRun(ctx, &pb.GetRunRequest{Id: remoteRun(argument)}); err != nil {
		_ = client.Close()
		return nil, remoteError(f.server, err)
	}
	if idInFolder(l.dir) == "" {
		l.dir = folderOfID(l.run.Id)
	}
	return l, nil
}

// fetch has the service write an export, and hands use a folder with its files.
func (l *link) fetch(ctx context.Context, request *pb.ExportRunRequest, use func(staging string) error) error {
	request.Id = l.run.Id
	staging, err := os.MkdirTemp("", "nestling-export")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := l.Export(ctx, request, staging); err != nil {
		return remoteError(l.address, err)
	}
	return use(staging)
}

func (f *fetchFlags) show(ctx context.Context, argument string, asJSON, all bool) error {
	l, err := f.open(ctx, argument)
	if err != nil {
		return err
	}
	defer l.Close()
	return l.fetch(ctx, &pb.ExportRunRequest{Format: "json"}, func(staging string) error {
		if l.run.Error != "" {
			fmt.Fprintln(os.Stderr, "nestling:", printable(l.run.Error))
		}
		var summary report.Summary
		data, err := os.ReadFile(filepath.Join(staging, report.ResultFile))
		if err = errors.Join(err, json.Unmarshal(data, &summary)); err != nil {
			return fmt.Errorf("the service's result cannot be read: %w", err)
		}
		return printSummary(summary, asJSON, all)
	})
}

// save writes an export to out, which is a folder if the format has one.
func (l *link) save(ctx context.Context, request *pb.ExportRunRequest, out string) error {
	return l.fetch(ctx, request, func(staging string) error {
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
		ledger := owned.Elsewhere(l.run.Id)
		if owned.Within(l.dir, out) {
			if ledger, err = fetchedLedger(l.dir, l.run.Id); err != nil {
				return err
			}
		}
		return announce(out, statusOf(l.run), ledger.Write(files...))
	})
}

// fetchedLedger is that of the local folder of a service's run. If the folder names
// the run and has no ledger, the outputs in it are the run's.
func fetchedLedger(dir, id string) (owned.Ledger, error) {
	ledger := owned.In(dir, id)
	if idInFolder(dir) != id {
		return ledger, nil
	}
	return ledger, ledger.Start(report.Outputs(dir, report.Run{})...)
}
