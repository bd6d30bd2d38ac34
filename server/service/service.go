// Package service offers the driver over gRPC, as the Inference service. Each run
// has a folder of its own, like that of a local run, within a data folder.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Service holds the runs of one data folder.
type Service struct {
	pb.UnimplementedInferenceServer

	dir   string
	pools *Pools
	log   *slog.Logger
	lock  *flock.Flock

	ctx     context.Context // Ends at Close, and every run with it.
	stop    context.CancelFunc
	running sync.WaitGroup

	// control is held by the calls that create, start or remove a run.
	control sync.Mutex
	mu      sync.Mutex
	runs    map[string]*run

	emulators emulators
}

// Open takes a data folder for itself, and goes on with its unfinished runs.
func Open(dataDir string, pools *Pools, log *slog.Logger) (*Service, error) {
	s := &Service{dir: filepath.Join(dataDir, "runs"), pools: pools, log: log, runs: map[string]*run{}}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	s.lock = flock.New(filepath.Join(dataDir, "service.lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the data folder %s: %w", dataDir, err)
	} else if !locked {
		return nil, fmt.Errorf("another nestling serve is using %s; stop it, or choose another folder with --data", dataDir)
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	for _, entry := range entries {
		if entry.IsDir() {
			s.recover(entry.Name())
		}
	}
	return s, nil
}

// recover takes up a run from before a restart. One that is damaged fails alone.
func (s *Service) recover(id string) {
	r := s.newRun(id)
	err := r.load()
	if errors.Is(err, fs.ErrNotExist) {
		return // A folder of the operator's, or of a run that was never accepted.
	}
	s.runs[id] = r
	if err == nil && r.record.State == pb.Run_STATE_RUNNING.String() {
		err = s.start(r, r.record)
	}
	if err != nil {
		r.record.State, r.record.Error = pb.Run_STATE_FAILED.String(), err.Error()
		r.log.Error("cannot take up the run", "error", err)
	}
}

// Close stops the runs, which go on at the next Open.
func (s *Service) Close() error {
	s.stop()
	s.control.Lock()
	defer s.control.Unlock()
	s.running.Wait()
	return s.lock.Close()
}
