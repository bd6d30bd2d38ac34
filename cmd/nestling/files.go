package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/server"
)

// newFilesCommand lets the drop-ins keep another program's file names under the
// same rule as a run's own outputs, and a client ask for those that were deferred.
func newFilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "files check|put|save|discard|complete FOLDER [PATH]...",
		Hidden: true,
		Args:   cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, verb, dir, paths := command.Context(), args[0], args[1], args[2:]
			switch verb {
			case "check":
				ledger, err := server.LedgerOf(ctx, dir, paths...)
				if err != nil {
					return err
				}
				return ledger.Check(owned.Absent(paths...)...)
			case "put":
				ledger, err := server.LedgerOf(ctx, dir)
				if err != nil {
					return err
				}
				files, err := copies(paths)
				if err != nil {
					return badInput(err)
				}
				return ledger.Write(files...)
			case "save": // A run with no folder of its own is known by the script that made it.
				files, err := copies(paths)
				if err != nil {
					return badInput(err)
				}
				return owned.Derived("script", dir).Write(files...)
			case "complete":
				return server.Complete(ctx, dir)
			case "discard":
				return server.Discard(ctx, dir, paths...)
			}
			return badInput(fmt.Errorf("unknown verb %q", verb))
		},
	}
}

// copies reads pairs of a source and its target. An empty source removes the target.
func copies(paths []string) (files []owned.File, err error) {
	for pair := range slices.Chunk(paths, 2) {
		switch {
		case len(pair) < 2:
			return nil, errors.New("it takes pairs of a source and a target")
		case pair[0] == "":
			files = append(files, owned.File{Path: pair[1]})
		default:
			files = append(files, owned.Copy(pair[1], pair[0]))
		}
	}
	return files, nil
}
