package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// addRelay gives the Julia package, which has no gRPC, what it needs to lend
// nestling a function in a running session.
func addRelay(root *cobra.Command) {
	root.PersistentFlags().BoolFunc("tethered", "stop when standard input ends", func(string) error {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		}()
		return nil
	})
	root.PersistentFlags().Lookup("tethered").Hidden = true
	root.AddCommand(&cobra.Command{
		Use:    "relay SOCKET",
		Short:  "Join standard input and output to a socket that speaks the line protocol",
		Hidden: true,
		Args:   oneArgument("the socket's path"),
		RunE:   func(_ *cobra.Command, args []string) error { return relay(args[0]) },
	})
}

func relay(socket string) error {
	signal.Reset(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // A relay has nothing to save.
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Println("@exact") // The other end is nestling's own loop, which needs no audit.
	// Reading a point ends start-up, so that has to wait for the other end's greeting.
	if _, err := io.CopyN(os.Stdout, conn, 1); err != nil {
		return errors.New("the session that holds the likelihood has no free thread or process")
	}
	ended := make(chan error, 2)
	go func() {
		_, err := io.Copy(conn, os.Stdin)
		ended <- err
	}()
	go func() {
		_, _ = io.Copy(os.Stdout, conn) // However it ends, the cause is the same.
		ended <- errors.New("the process that was computing the likelihood has ended")
	}()
	return <-ended
}
