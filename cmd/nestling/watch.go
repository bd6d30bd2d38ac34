package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
)

func newWatchCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:     "watch RUN",
		Short:   "Follow a run of a service to its end, and fetch its files",
		Long:    "Follow a run of a service to its end, and fetch its files. RUN is its id or its name.",
		Example: "  nestling watch k3v9q2m7x1ab --server head-node:7433 --out bao.out",
		Args:    oneArgument(runArgument),
	}
	command.Flags().StringVar(&f.out, "out", "", "the output `folder` (default: ID.out)")
	command.Flags().BoolVar(&f.json, "json", false, "print the result as JSON, in place of the summary")
	return clientCommand(command, func(ctx context.Context, client *nestling.Client, args []string) error {
		id, err := client.ID(ctx, args[0])
		if err != nil {
			return err
		}
		f.server, f.out = command.Flag("server").Value.String(), cmp.Or(f.out, folderOfID(id))
		if kept, err := f.keptID(); err != nil {
			return err
		} else if kept != "" && kept != id {
			return badInput(fmt.Errorf("%s belongs to the run %s; choose another folder with --out", f.out, kept))
		}
		summary, err := f.watch(ctx, client, id)
		switch {
		case err != nil && ctx.Err() != nil:
			return exitError{exitStopped, errors.New("the run goes on at the service")}
		case err != nil:
			return err
		case summary.Status == server.Cancelled:
			return exitError{exitStopped, errors.New("the run was cancelled at the service; submitting it again resumes it")}
		}
		var file runfile.File
		if err := json.Unmarshal(summary.Config, &file); err != nil {
			return fmt.Errorf("the service's result cannot be read: %w", err)
		}
		return f.conclude(summary, &file)
	})
}
