package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nestling/nestling/server/backup"
)

func newBackupCommand() *cobra.Command {
	var data string
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a service's runs and tokens to a new archive, while it runs",
		Long: `Write a service's runs and tokens to a new tar.gz archive, and check it.

The service may be running. Only you can read the file, since it may hold the operator's
token. With - for FILE it goes to standard output; check that with "restore --check".`,
		Example: "  nestling backup --data runs ~/nestling-monday.tar.gz",
		Args:    oneArgument("the file to write"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkDataFolder(data); err != nil {
				return err
			}
			if args[0] != "-" {
				return writeBackup(command.Context(), data, args[0])
			}
			if term.IsTerminal(int(os.Stdout.Fd())) {
				return badInput(errors.New("standard output is a terminal; name a file"))
			}
			return backup.Write(command.Context(), privateStdout(), data, warn)
		},
	}
	addDataFlag(command.Flags(), &data)
	return command
}

// writeBackup gives the file its name only once it has been read back.
func writeBackup(ctx context.Context, data, path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return badInput(fmt.Errorf("%s is in the way, and a backup replaces no file; choose another name", path))
	}
	if isWithin(filepath.Dir(path), data) {
		return badInput(fmt.Errorf("%s is in the data folder; choose a place outside it", path))
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return badInput(fmt.Errorf("cannot write the backup: %w", err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := errors.Join(backup.Write(ctx, draft, data, warn), draft.Sync()); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	runs, err := backup.Check(ctx, draft)
	if err != nil {
		return err
	}
	// A link replaces nothing, even now. Some removable disks have none.
	if err = os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(draft.Name(), path)
	}
	if err == nil {
		warn(fmt.Sprintf("wrote and checked %s; runs in it: %d", path, runs))
	}
	return err
}

func isWithin(path, folder string) bool {
	resolve := func(path string) string {
		path, _ = filepath.Abs(path) // A path that fails here fails again when it is used.
		path, _ = filepath.EvalSymlinks(path)
		return path + "/"
	}
	return strings.HasPrefix(resolve(path), resolve(folder))
}

func newRestoreCommand() *cobra.Command {
	var data string
	var check bool
	command := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Unpack a backup into an empty data folder; - reads standard input",
		Example: "  nestling restore --data runs ~/nestling-monday.tar.gz",
		Args:    oneArgument("the backup"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			in := os.Stdin
			if args[0] != "-" {
				if in, err = os.Open(args[0]); err != nil {
					return badInput(err)
				}
				defer in.Close()
			}
			var runs int
			outcome := "the backup is whole"
			if check {
				runs, err = backup.Check(command.Context(), in)
			} else {
				runs, err = backup.Restore(command.Context(), in, data)
				outcome = "restored the backup, with any token that has been revoked since"
			}
			if err == nil {
				warn(fmt.Sprintf("%s; runs in it: %d", outcome, runs))
			}
			return err
		},
	}
	addDataFlag(command.Flags(), &data)
	command.Flags().BoolVar(&check, "check", false, "only read the backup against its checksum")
	return command
}
