package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// withEnvironment lets NESTLING_COMMAND_FLAG stand for each flag that is not given.
// Compose and Kubernetes merge variables one by one, but replace a command whole.
func withEnvironment(command *cobra.Command) *cobra.Command {
	prefix := "NESTLING_" + strings.ToUpper(command.Name()) + "_"
	command.Long = strings.TrimSpace(command.Long + "\n\nA variable can stand for each flag, as " + prefix + "TLS_CERT does for --tls-cert.")
	check := command.Args
	command.Args = func(command *cobra.Command, args []string) error {
		var unset []*pflag.Flag
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Changed && flag.Name != "help" {
				unset = append(unset, flag)
			}
		})
		var used []string
		for _, flag := range unset {
			name := prefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			values := valuesOf(flag, os.Getenv(name))
			for _, value := range values {
				if err := command.Flags().Set(flag.Name, value); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			if len(values) > 0 {
				used = append(used, name)
			}
		}
		err := check(command, args)
		if err != nil && len(used) > 0 {
			return fmt.Errorf("%w; the environment sets %s", err, strings.Join(used, ", "))
		}
		return err
	}
	return command
}

// valuesOf splits the setting of a flag that may be repeated. An empty one counts as unset.
func valuesOf(flag *pflag.Flag, setting string) []string {
	if _, repeats := flag.Value.(pflag.SliceValue); repeats || setting == "" {
		return strings.Fields(setting)
	}
	return []string{setting}
}
