// Package service offers the driver to several users, as the Inference service
// and as a view that needs no transport. Each run has a folder of its own, like
// that of a local run, within a data folder.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/folderlock"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/pool"
)

// The defaults of Config.
const (
	DefaultMaxRuns   = 100
	DefaultRunMemory = 4_000_000_000
)

// Config is what an operator decides.
type Config struct {
	Data string
	Keys *auth.Keyring
	Log  *slog.Logger
	// MaxRuns is how many runs one owner may have running.
	MaxRuns int
	// RunMemory is each run's budget, in bytes.
	RunMemory int64
	// Memory, if set, is the bytes that the whole process has to stay within.
	Memory int64
	// Observe, if set, is called whenever a run takes up its pool: at its start,
	// on resuming, and after a restart. It may return nil.
	Observe func(RunView) pool.Observer
	// BeforeDelete, if set, is called while Runs still lists a run that is to be deleted.
	BeforeDelete func()
}

// Service holds the runs and pools of one data folder.
type Service struct {
	pb.UnimplementedInferenceServer

	config  Config
	dir     string
	pools   pools
	log     *slog.Logger
	lock    *folderlock.Lock
	budget  *budget
	reserve *disk.Reserve

	// open ends when the service begins to stop, and ctx when its runs have to.
	open, ctx        context.Context
	drain, stop      context.CancelFunc
	running, tending sync.WaitGroup

	// control is held by the calls that create, start or remove a run.
	control sync.Mutex
	mu      sync.Mutex
	runs    map[string]*run

	watches, downloads quota
	inspecting         chan struct{}
	emulators          emulators
}

// Open takes a data folder for itself, and goes on with its unfinished runs.
func Open(config Config) (*Service, error) {
	config.MaxRuns, config.RunMemory = cmp.Or(config.MaxRuns, DefaultMaxRuns), cmp.Or(config.RunMemory, DefaultRunMemory)
	s := &Service{
		config: config, dir: filepath.Join(config.Data, "runs"), budget: newBudget(config.Memory),
		log: config.Log, runs: map[string]*run{}, pools: pools{byKey: map[poolKey]*usedPool{}, counts: map[string]int{}},
		watches: quota{what: "watches", most: maxWatches}, downloads: quota{what: "downloads", most: maxDownloads},
		inspecting: make(chan struct{}, maxInspections),
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	var err error
	s.lock, err = folderlock.Acquire(context.Background(), filepath.Join(config.Data, "service.lock"))
	if errors.Is(err, folderlock.ErrHeld) {
		return nil, fmt.Errorf("another nestling serve is using %s (%w); stop it, or choose another folder with --data", config.Data, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder %s: %w", config.Data, err)
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.open, s.drain = context.WithCancel(s.ctx)
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	s.reserve = disk.OpenReserve(config.Data)
	s.takeUp(ids)
	s.tending.Go(s.tend)
	return s, nil
}

// Register adds the Inference and Workers services to a server that auth has made.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	pb.RegisterInferenceServer(server, s)
	pb.RegisterWorkersServer(server, s.workersServer())
}

// tend ends a shortage of space once it can, and counts the workers' memory.
func (s *Service) tend() {
	for full, ticks := false, time.Tick(time.Second); ; {
		s.reserve.Refill()
		if was := full; was != s.reserve.Short() {
			full = !was
			if full {
				s.log.Error("the disk or the quota is full, so runs wait; nestling delete makes room", "data", s.config.Data)
			} else {
				s.log.Info("there is disk space again, so runs go on")
			}
		}
		for _, r := range s.all() {
			r.catchUp()
		}
		s.budget.setWorkers(s.pools.workers())
		select {
		case <-ticks:
		case <-s.ctx.Done():
			return
		}
	}
}

// Drain starts no more calls, and waits until those under way are stored or the
// time is up. Close comes next.
func (s *Service) Drain(limit time.Duration) {
	s.drain()
	defer time.AfterFunc(limit, s.stop).Stop()
	s.control.Lock()
	defer s.control.Unlock()
	s.running.Wait()
}

// Close stops the runs, which go on at the next Open.
func (s *Service) Close() error {
	s.drain() // First, so that workers keep their calls for the next start.
	s.stop()
	s.Drain(0)
	s.tending.Wait()
	for _, r := range s.all() {
		r.catchUp()
	}
	return s.lock.Close()
}
