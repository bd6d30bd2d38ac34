package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

const defaultAddress = "127.0.0.1:7433"

func newServeCommand() *cobra.Command {
	var listen, data string
	var configured []string
	var security auth.Options
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the service, which takes runs from clients and has pools of workers",
		Long: `Run the service, which takes runs from clients and has pools of workers.

Clients and workers need its token. Unless one is given, it makes one in a file
that only you can read, where your own clients and workers find it.`,
		Example: `  nestling serve --data runs
  nestling serve --pool camb=node1:7000,node2:7000
  nestling serve --listen :7433 --plaintext          # on a trusted network`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			addresses, err := parsePools(configured)
			if err != nil {
				return badInput(err)
			}
			return serve(command.Context(), listen, data, addresses, security)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&listen, "listen", defaultAddress, "the `address` for clients and workers")
	flags.StringVar(&data, "data", "nestling-data", "the `folder` that holds the runs")
	flags.StringArrayVar(&configured, "pool", nil, "give a pool workers to call, as `NAME=ADDRESS,...`; may be repeated")
	security.ServerFlags(flags)
	security.DialFlags(flags)
	return command
}

func parsePools(values []string) (map[string][]string, error) {
	addresses := map[string][]string{}
	for _, value := range values {
		name, list, _ := strings.Cut(value, "=")
		for address := range strings.SplitSeq(list, ",") {
			address = strings.TrimSpace(address)
			if _, _, err := net.SplitHostPort(address); err != nil || name == "" {
				return nil, fmt.Errorf("--pool is %q; write it as NAME=HOST:PORT, with commas between addresses", value)
			}
			addresses[name] = append(addresses[name], address)
		}
	}
	return addresses, nil
}

func serve(ctx context.Context, listen, data string, addresses map[string][]string, security auth.Options) error {
	listener, err := security.ListenService(listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	var pools service.Pools
	defer pools.Close()
	runs, err := service.Open(data, &pools, log)
	if err != nil {
		return err
	}
	pb.RegisterInferenceServer(listener, runs)
	pb.RegisterWorkersServer(listener, pool.NewWorkersServer(pools.Find))
	log.Info("serving", "address", listener.Addr(), "data", data)

	// Runs stop first, so that they store every answer that has been acknowledged.
	serving, stopServing := context.WithCancel(context.Background())
	var dialers sync.WaitGroup
	for name, list := range addresses {
		dialers.Go(func() { keepDialing(serving, &pools, name, list, security, log) })
	}
	served := make(chan error, 1)
	go func() { served <- listener.Run(serving) }()
	select {
	case <-ctx.Done():
		log.Info("stopping; unfinished runs will go on at the next start")
	case err = <-served:
	}
	err = cmp.Or(err, runs.Close())
	stopServing()
	dialers.Wait()
	return err
}

// keepDialing lets the service start before the workers that it is to call.
func keepDialing(ctx context.Context, pools *service.Pools, name string, addresses []string, security auth.Options, log *slog.Logger) {
	for wait := time.Second; ; wait = min(2*wait, time.Minute) {
		workers, err := pools.Find(name)
		if err == nil {
			err = workers.Dial(ctx, addresses, security)
		}
		if err == nil || errors.Is(ctx.Err(), context.Canceled) {
			return
		}
		log.Warn("cannot reach the pool's workers yet", "pool", name, "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}
