package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/auth"
)

func newCertificateCommand() *cobra.Command {
	var client string
	command := &cobra.Command{
		Use:   "certificate AUTHORITY FOLDER (HOST... | --client NAME)",
		Short: "Make or renew the TLS certificate of a server or a client",
		Long: `Make or renew a TLS certificate, which lasts 825 days.

It writes server.pem, server.key and ca.pem into FOLDER, for a server with these host
names and IP addresses. The authority that signs them is made in the folder AUTHORITY
if need be. Keep that folder private, and hand out ca.pem.`,
		Example: `  nestling certificate ~/authority tls head.example.org 10.0.0.5 localhost
  nestling certificate ~/authority for-alice --client alice     # for mutual TLS`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 || (len(args) == 2) == (client == "") {
				return errors.New("certificate takes the authority's folder, the folder to write to, and either the server's names or --client NAME")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			request, err := auth.ServerRequest(args[2:])
			if client != "" {
				request, err = auth.ClientRequest(client)
			}
			if err != nil {
				return badInput(err)
			}
			authority, err := auth.OpenAuthority(args[0])
			if err != nil {
				return err
			}
			if err := authority.Issue(request, args[1]); err != nil {
				return err
			}
			warn(fmt.Sprintf("wrote %s.pem, its key and ca.pem", filepath.Join(args[1], request.Stem)))
			return nil
		},
	}
	command.Flags().StringVar(&client, "client", "", "write `NAME`.pem and NAME.key, which a client or a worker shows for mutual TLS")
	return command
}
