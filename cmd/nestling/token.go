package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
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
		Short: "Make, list and revoke the named tokens of a service",
		Long: `Make, list and revoke the named tokens of a service.

These commands work on the data folder, as the user who runs the service. They
take effect at once if it is running.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	addDataFlag(command.PersistentFlags(), &data)
	command.AddCommand(newTokenCreateCommand(&data), &cobra.Command{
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

func newTokenCreateCommand(data *string) *cobra.Command {
	var role, owner, file string
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print its secret, which is not kept",
		Example: `  nestling token create alice
  nestling token create cluster --role worker --file cluster.token
  nestling token create alice-jobs --role worker --owner alice
  nestling token create prometheus --role metrics --file prometheus.token`,
		Args: oneArgument("the token's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			grant, err := auth.Grant{Name: strings.ToLower(args[0]), Role: auth.Role(strings.ToLower(role)), Owner: strings.ToLower(owner)}.Checked()
			if checkDataFolder(*data) != nil {
				warn("starting a new data folder, " + *data + "; if the service has one already, name it with --data")
			}
			secret := rand.Text()
			if err == nil && file != "" {
				secret, err = auth.EnsureTokenFile(file)
			}
			if err == nil {
				err = auth.Ledger(*data).Add(grant, secret)
			}
			if err != nil {
				return badInput(err)
			}
			fmt.Fprintln(os.Stderr, printable(fmt.Sprintf("nestling: %s is a %s token of the service in %s", grant.Name, grant.Role, *data)))
			if file == "" {
				_, err = fmt.Println(secret)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&role, "role", string(auth.User), "the `role`: user, worker, metrics or admin")
	flags.StringVar(&owner, "owner", "", "the `user` whom the token acts for (default: NAME; for a worker nobody, so it joins the shared pools)")
	flags.StringVar(&file, "file", "", "take the secret from this `file`, or make the file if there is none; safe to repeat")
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
