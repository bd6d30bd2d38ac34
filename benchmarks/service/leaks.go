package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/service"
)

// leaks has the service in this process, where its heap and goroutines can be read.
func leaks(ctx context.Context, dir string) error {
	quiet := slog.New(slog.DiscardHandler)
	keys, err := security.OpenKeyring(auth.Ledger(dir), quiet)
	if err != nil {
		return err
	}
	defer keys.Close()
	listener, err := security.Listen("127.0.0.1:0", keys)
	if err != nil {
		return err
	}
	defer listener.Close()
	runs, err := service.Open(service.Config{Data: dir, Keys: keys, Log: quiet})
	if err != nil {
		return err
	}
	defer runs.Close()
	runs.Register(listener)
	go func() { _ = listener.Run(ctx) }() // The clients report a failure.

	fmt.Printf("%-28s %8s %11s %11s\n", "after", "heap MB", "goroutines", "open files")
	// The first run loads the fonts of the plots, which stay.
	made := 0
	for _, count := range []int{0, 1, 1 + *shortRuns} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for ; made < count; made++ {
			id := fmt.Sprint("run-", made)
			group.Go(func() error { return shortRun(ctx, listener.Addr(), id, filepath.Join(dir, "fetched", id)) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		printUse(fmt.Sprint(count, " runs"))
	}
	client, err := nestling.Connect(listener.Addr(), security)
	for i := 0; i < made && err == nil; i++ {
		_, err = client.DeleteRun(ctx, &pb.DeleteRunRequest{Id: fmt.Sprint("run-", i)})
	}
	if err != nil {
		return err
	}
	client.Close()
	printUse("deleting them")
	return nil
}

// shortRun does what `nestling run --server` does: it brings a connection, a
// private pool and a worker of its own, and takes the files away.
func shortRun(ctx context.Context, address, id, out string) error {
	client, err := nestling.Connect(address, security)
	if err != nil {
		return err
	}
	defer client.Close()
	working, dismiss := context.WithCancel(ctx)
	left := make(chan error, 1)
	go func() {
		left <- nestling.Worker{Security: security, Log: func(string) {}, LogLike: func(x, _ []float64) (float64, error) {
			return -(x[0]*x[0] + x[1]*x[1]) / 2, nil
		}}.Join(working, address, service.PrivatePrefix+id)
	}()
	text := "params: {x: {prior: {min: -5, max: 5}}, y: {prior: {min: -5, max: 5}}}\nmultinest: {live_points: 100}\n" +
		"likelihood: {pool: " + service.PrivatePrefix + id + "}"
	if _, err = client.CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: text}); err == nil {
		_, err = client.Watch(ctx, id, nil)
	}
	if err == nil {
		err = client.Download(ctx, id, out)
	}
	dismiss()
	return errors.Join(err, <-left)
}

func printUse(when string) {
	time.Sleep(time.Second) // For the last connections to close.
	runtime.GC()
	runtime.GC() // A sync.Pool keeps its contents through one.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/proc/self/fd")
	fmt.Printf("%-28s %8.2f %11d %11d\n", when, float64(memory.HeapAlloc)/1e6, runtime.NumGoroutine(), len(files))
}
