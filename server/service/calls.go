package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

const watchInterval = 200 * time.Millisecond

// An id names a folder, on file systems that may ignore letter case.
var validID = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

func (s *Service) find(id string) (*run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runs[id]; r != nil {
		return r, nil
	}
	return nil, status.Errorf(codes.NotFound, "there is no run %.64q; nestling runs lists those there are", id)
}

// CreateRun implements the Inference service.
func (s *Service) CreateRun(_ context.Context, request *pb.CreateRunRequest) (*pb.Run, error) {
	id := cmp.Or(request.Id, strings.ToLower(rand.Text()[:12]))
	if !validID.MatchString(id) {
		return nil, status.Error(codes.InvalidArgument, "a run's id has 1 to 64 small letters, digits, hyphens and underscores")
	}
	s.control.Lock()
	defer s.control.Unlock()
	if r, err := s.find(id); err == nil {
		if stored, _ := r.state(); stored.RunFile != request.RunFile {
			return nil, status.Errorf(codes.AlreadyExists, "the run %s exists with another run file; resume it, or choose another id", id)
		}
		return r.describeFully()
	}
	r := s.newRun(id)
	if err := s.start(r, record{Created: time.Now().UTC(), RunFile: request.RunFile, Parallel: int(request.Parallel)}); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.runs[id] = r
	s.mu.Unlock()
	return r.describeFully()
}

// GetRun implements the Inference service.
func (s *Service) GetRun(_ context.Context, request *pb.GetRunRequest) (*pb.Run, error) {
	r, err := s.find(request.Id)
	if err != nil {
		return nil, err
	}
	return r.describeFully()
}

// ListRuns implements the Inference service.
func (s *Service) ListRuns(_ context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.runs))
	s.mu.Unlock()
	// A page token is the key of the last run given, so it outlives that run.
	later := map[string]*run{}
	for _, r := range all {
		stored, _ := r.state()
		if key := fmt.Sprintf("%s/%s", stored.Created.Format("20060102150405.000000000"), r.id); key > request.PageToken {
			later[key] = r
		}
	}
	keys, size := slices.Sorted(maps.Keys(later)), int(min(cmp.Or(request.PageSize, 100), 1000))
	response := &pb.ListRunsResponse{}
	if len(keys) > size {
		keys, response.NextPageToken = keys[:size], keys[size-1]
	}
	for _, key := range keys {
		described := later[key].describe()
		described.Notices = nil
		response.Runs = append(response.Runs, described)
	}
	return response, nil
}

// WatchRun implements the Inference service.
func (s *Service) WatchRun(request *pb.WatchRunRequest, stream grpc.ServerStreamingServer[pb.Run]) error {
	r, err := s.find(request.Id)
	if err != nil {
		return err
	}
	for seen := 0; ; {
		_, current := r.state()
		out, err := r.describeFully()
		if err != nil {
			return err
		}
		out.Notices, seen = out.Notices[min(seen, len(out.Notices)):], len(out.Notices)
		if err := stream.Send(out); err != nil || out.State != pb.Run_STATE_RUNNING {
			return err
		}
		var ended <-chan struct{}
		if current != nil {
			ended = current.ended
		}
		select {
		case <-ended:
		case <-time.After(watchInterval):
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
		if s.ctx.Err() != nil {
			return status.Error(codes.Unavailable, "the service is stopping")
		}
	}
}

// CancelRun implements the Inference service.
func (s *Service) CancelRun(ctx context.Context, request *pb.CancelRunRequest) (*pb.Run, error) {
	r, err := s.find(request.Id)
	if err != nil {
		return nil, err
	}
	if _, current := r.state(); current != nil {
		current.cancel(errCancelled)
		select {
		case <-current.ended:
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
	return r.describeFully()
}

// ResumeRun implements the Inference service.
func (s *Service) ResumeRun(_ context.Context, request *pb.ResumeRunRequest) (*pb.Run, error) {
	s.control.Lock()
	defer s.control.Unlock()
	r, err := s.find(request.Id)
	if err != nil {
		return nil, err
	}
	stored, current := r.state()
	next := stored
	next.RunFile, next.Parallel, next.RetryFailed = cmp.Or(request.RunFile, stored.RunFile), int(request.Parallel), request.RetryFailed
	if current == nil {
		err = s.start(r, next)
	} else if next != stored {
		err = status.Errorf(codes.FailedPrecondition, "the run %s is running with other settings; cancel it first, then resume it", r.id)
	}
	if err != nil {
		return nil, err
	}
	return r.describeFully()
}

// DeleteRun implements the Inference service.
func (s *Service) DeleteRun(_ context.Context, request *pb.DeleteRunRequest) (*pb.DeleteRunResponse, error) {
	s.control.Lock()
	defer s.control.Unlock()
	r, err := s.find(request.Id)
	if err != nil {
		return nil, err
	}
	if _, current := r.state(); current != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the run %s is running; cancel it first", r.id)
	}
	if err := os.RemoveAll(r.dir); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, r.id)
	return &pb.DeleteRunResponse{}, nil
}
