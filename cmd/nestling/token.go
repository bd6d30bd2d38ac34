package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nestling/nestling/internal/auth"
)

const dataVariable = "NESTLING_SERVICE_DATA"

func addDataFlag(flags *pflag.FlagSet, data *string) {
	flags.StringVar(data, "data", cmp.Or(os.Getenv(dataVariable), "nestling-data"), "the service's data `folder`; also $"+dataVariable)
}

func newTokenCommand() *cobra.Command {
	var data string
	command := &cobra.Command{
		Use:   "token",
		Short: "Make, list, rotate and revoke the named tokens of a service",
		Long: `Make, list, rotate and revoke the named tokens of a service.

These commands work on the data folder, as the user who runs the service. They
take effect at once if it is running.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	addDataFlag(command.PersistentFlags(), &data)
	command.AddCommand(newTokenCreateCommand(&data), newTokenSyncCommand(&data), newTokenRotateCommand(&data), &cobra.Command{
		Use:   "list",
		Short: "List the tokens, without their secrets",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return listTokens(data) },
	}, &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token and its open connections; its owner's runs go on",
		Args:  oneArgument("the token's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := checkDataFolder(data); err != nil {
				return err
			}
			if err := auth.Ledger(data).Revoke(strings.ToLower(args[0])); err != nil {
				return badInput(err)
			}
			return nil
		},
	})
	return command
}

// grantFlags describe a new token.
type grantFlags struct{ role, owner, file string }

func (f *grantFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.role, "role", string(auth.User), "the `role`: user, worker, metrics or admin")
	flags.StringVar(&f.owner, "owner", "", "the `user` whom the token acts for (default: NAME; for a worker nobody, so it joins the shared pools)")
	flags.StringVar(&f.file, "file", "", "take the secret from this `file`, or make the file if there is none; safe to repeat")
}

// grant gives the token and its secret to enter, which is a method of the ledger in data.
func (f *grantFlags) grant(name, data string, enter func(auth.Grant, string) error) error {
	grant, err := auth.Grant{Name: strings.ToLower(name), Role: auth.Role(strings.ToLower(f.role)), Owner: strings.ToLower(f.owner)}.Checked()
	if checkDataFolder(data) != nil {
		warn("starting a new data folder, " + data + "; if the service has one already, name it with --data")
	}
	secret := rand.Text()
	if err == nil && f.file != "" {
		secret, err = auth.EnsureTokenFile(f.file)
	}
	if err == nil {
		err = enter(grant, secret)
	}
	if err != nil {
		return badInput(err)
	}
	warn(fmt.Sprintf("%s is a %s token of the service in %s", grant.Name, grant.Role, data))
	if f.file == "" {
		_, err = fmt.Fprintln(privateStdout(), secret)
	}
	return err
}

// privateStdout closes standard output to other users, if it is a file.
func privateStdout() *os.File {
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() {
		_ = os.Stdout.Chmod(0o600) // Another user's file keeps the mode that they chose.
	}
	return os.Stdout
}

func newTokenCreateCommand(data *string) *cobra.Command {
	var f grantFlags
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print its secret, which is not kept",
		Example: `  nestling token create alice
  nestling token create cluster --role worker --file cluster.token
  nestling token create alice-jobs --role worker --owner alice
  nestling token create prometheus --role metrics --file prometheus.token`,
		Args: oneArgument("the token's name"),
		RunE: func(_ *cobra.Command, args []string) error { return f.grant(args[0], *data, auth.Ledger(*data).Add) },
	}
	f.add(command.Flags())
	return command
}

func newTokenSyncCommand(data *string) *cobra.Command {
	var f grantFlags
	command := &cobra.Command{
		Use:   "sync NAME --file FILE",
		Short: "Make a token follow the secret in a file, for start-up scripts",
		Long: `Make a token follow the secret in a file, which is made if there is none.

If the secret has changed, the earlier one is revoked. A secret that has been revoked
stays so. Neither that nor a full disk is a failure, so the service can still start.`,
		Example: "  nestling token sync workers --role worker --file /secrets/workers",
		Args:    oneArgument("the token's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			if f.file == "" {
				return badInput(errors.New("token sync needs --file"))
			}
			err := f.grant(args[0], *data, auth.Ledger(*data).Replace)
			switch {
			case errors.Is(err, auth.ErrRevoked):
				warn(fmt.Sprintf("the secret in %s stays revoked; for a new one, run: nestling token rotate %s --file %[1]s", f.file, args[0]))
			case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
				warn(fmt.Sprintf("%v; %s will not work until you make room and run this again", err, args[0]))
			default:
				return err
			}
			return nil
		},
	}
	f.add(command.Flags())
	return command
}

func newTokenRotateCommand(data *string) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:     "rotate NAME",
		Short:   "Give a token a new secret, and revoke the old one if need be",
		Example: "  nestling token rotate alice\n  nestling token rotate cluster --file cluster.token",
		Args:    oneArgument("the token's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			secret, err := auth.Ledger(*data).Rotate(strings.ToLower(args[0]), file)
			if err != nil {
				return badInput(err)
			}
			warn(args[0] + " has a new secret, and the old one no longer works")
			if file == "" {
				_, err = fmt.Fprintln(privateStdout(), secret)
			}
			return err
		},
	}
	command.Flags().StringVar(&file, "file", "", "put the new secret in this `file`, in place of the old one")
	return command
}

func checkDataFolder(data string) error {
	if _, err := os.Stat(data); err != nil {
		return badInput(fmt.Errorf("%w; name the service's folder with --data", err))
	}
	return nil
}

func listTokens(data string) error {
	if err := checkDataFolder(data); err != nil {
		return err
	}
	grants, err := auth.Ledger(data).Grants()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tOWNER\tCREATED\tREVOKED")
	for _, g := range grants {
		revoked := "-"
		if !g.Revoked.IsZero() {
			revoked = g.Revoked.Local().Format(time.DateTime)
		}
		fmt.Fprintln(table, printable(strings.Join([]string{g.Name, string(g.Role), cmp.Or(g.Owner, "-"), g.Created.Local().Format(time.DateTime), revoked}, "\t")))
	}
	return table.Flush()
}
