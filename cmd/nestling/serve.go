package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/version"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

const defaultAddress = "127.0.0.1:7433"

type serveFlags struct {
	config            service.Config
	listen, http      string
	pools             []string
	poolTokenFile     string
	memory, runMemory string
	drain             time.Duration
	logFormat         string
	logLevel          slog.Level
	security          auth.Options
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the service, which takes runs from clients and has pools of workers",
		Long: `Run the service, which takes runs from clients and has pools of workers.

Clients and workers need a token. Unless the operator's is given, the service makes
it in a file that only you can read, where your own clients and workers find it.
"nestling token create" makes tokens for other people and for workers.`,
		Example: `  nestling serve --data runs --http 127.0.0.1:7434
  nestling serve --pool camb=node1:7000,node2:7000
  nestling serve --listen :7433 --plaintext          # on a trusted network`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			addresses, err := parsePools(f.pools)
			if err = cmp.Or(err, f.configure()); err != nil {
				return badInput(err)
			}
			return f.serve(command.Context(), addresses)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", defaultAddress, "the gRPC `address`, for clients and workers")
	flags.StringVar(&f.http, "http", "", "serve the page and /metrics at this `address`")
	addDataFlag(flags, &f.config.Data)
	flags.StringArrayVar(&f.pools, "pool", nil, "give a shared pool workers to call, as `NAME=ADDRESS,...`; may be repeated")
	flags.StringVar(&f.poolTokenFile, "pool-token-file", "", "show the workers of --pool the token in this `file`, not the operator's")
	flags.IntVar(&f.config.MaxRuns, "max-runs", service.DefaultMaxRuns, "the most `runs` that one owner may have running")
	flags.StringVar(&f.memory, "memory", "", "the `size` of the memory that all runs share (default: the cgroup's limit, else the machine's)")
	flags.StringVar(&f.runMemory, "run-memory", humanize.Bytes(service.DefaultRunMemory), "hold a run that needs more than this `size`")
	flags.DurationVar(&f.drain, "drain", 5*time.Second, "how long SIGTERM waits for the calls under way")
	flags.StringVar(&f.logFormat, "log-format", "text", "the `format` of the log: text or json")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	f.security.ServerFlags(flags)
	f.security.DialFlags(flags)
	return command
}

// configure completes f.config from the flags.
func (f *serveFlags) configure() (err error) {
	options := &slog.HandlerOptions{Level: f.logLevel}
	switch strings.ToLower(f.logFormat) {
	case "text":
		f.config.Log = slog.New(slog.NewTextHandler(os.Stderr, options))
	case "json":
		f.config.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	default:
		return fmt.Errorf("--log-format is %q; choose text or json", f.logFormat)
	}
	if f.config.RunMemory, err = parseSize("--run-memory", f.runMemory, 1e6); err != nil {
		return err
	}
	if f.memory == "" {
		f.config.Memory = availableMemory()
	} else if f.config.Memory, err = parseSize("--memory", f.memory, 64e6); err != nil {
		return err
	}
	if f.config.MaxRuns < 1 || f.drain < 0 {
		return errors.New("--max-runs has to be positive, and --drain cannot be negative")
	}
	_, err = f.security.ServerTLS(f.listen)
	return err
}

func parseSize(flag, text string, least uint64) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < least || size > math.MaxInt64 {
		return 0, fmt.Errorf("%s is %q; give a size of at least %s, such as 500MB or 16GiB", flag, text, humanize.Bytes(least))
	}
	return int64(size), nil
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

func (f *serveFlags) serve(ctx context.Context, addresses map[string][]string) (err error) {
	log := f.config.Log
	tuneCollector(f.config.Memory)
	if f.config.Keys, err = f.security.OpenKeyring(auth.Ledger(f.config.Data), log); err != nil {
		return err
	}
	defer f.config.Keys.Close()
	listener, err := f.security.Listen(f.listen, f.config.Keys)
	if err != nil {
		return err
	}
	defer listener.Close()
	var page *serviceHTTP
	if f.http != "" {
		if page, err = f.listenHTTP(); err != nil {
			return err
		}
		defer page.Close()
	}
	runs, err := service.Open(f.config)
	if err != nil {
		return err
	}
	runs.Register(listener)

	// Runs stop first, so that they store every answer that has been acknowledged.
	serving, stopServing := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stopServing()
	defer func() { err = cmp.Or(err, runs.Close()) }()
	for name, list := range addresses {
		workers, release, err := runs.SharedPool(name)
		if err != nil {
			return badInput(fmt.Errorf("--pool %s: %s", name, auth.Explain(err)))
		}
		tasks.Go(func() {
			defer release()
			f.keepDialing(serving, workers, name, list)
			<-serving.Done()
		})
	}
	served := make(chan error, 2)
	if page != nil {
		page.start(serving, runs, &tasks, served)
	}
	tasks.Go(func() { served <- listener.Run(serving) })
	tasks.Go(func() { watchOpenFiles(serving, log) })
	log.Info("serving", "address", listener.Addr(), "data", f.config.Data, "memory", humanize.Bytes(uint64(f.config.Memory)), "version", version.String())
	if page != nil {
		log.Info("serving the page and /metrics", "url", page.URL())
	}
	select {
	case <-ctx.Done():
		log.Info("draining; unfinished runs will go on at the next start", "limit", f.drain.String())
		runs.Drain(f.drain)
	case err = <-served:
	}
	return err
}

// keepDialing lets the service start before the workers that it is to call.
func (f *serveFlags) keepDialing(ctx context.Context, workers *pool.Pool, name string, addresses []string) {
	security := f.config.Keys.Guard(f.security)
	security.TokenFile = cmp.Or(f.poolTokenFile, security.TokenFile)
	for wait := time.Second; ; wait = min(2*wait, 15*time.Second) {
		err := workers.Dial(ctx, addresses, security)
		if err == nil || ctx.Err() != nil {
			return
		}
		f.config.Log.Warn("cannot reach the pool's workers yet", "pool", name, "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}
