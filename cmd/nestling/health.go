package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	nestling "github.com/nestling/nestling/client/go"
)

func newHealthCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "health",
		Short:   "Exit with 0 if a service or a listening worker answers; needs no token",
		Example: "  nestling health --server 127.0.0.1:7433",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, client *nestling.Client, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return client.Ping(ctx)
	})
}
