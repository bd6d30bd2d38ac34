package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"sort"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/runfile"
)

const watchInterval = 200 * time.Millisecond

// An id names a folder, on file systems that may ignore letter case.
var validID = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// CreateRun implements the Inference service.
func (s *Service) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.Run, error) {
	id, owner := cmp.Or(request.Id, strings.ToLower(rand.Text()[:12])), auth.Caller(ctx).Owner
	if !validID.MatchString(id) {
		return nil, status.Error(codes.InvalidArgument, "a run's id has 1 to 64 small letters, digits, hyphens and underscores")
	}
	s.control.Lock()
	defer s.control.Unlock()
	taken := status.Errorf(codes.AlreadyExists, "the id %s is taken; choose another, or resume the run if it is yours", id)
	if r, err := s.byID(auth.Operator, id); err == nil {
		if stored, _ := r.state(); stored.Owner != owner || stored.RunFile != request.RunFile {
			return nil, taken
		}
		return r.describeFully()
	}
	r := s.newRun(id)
	if r.holdsOthersFiles() {
		return nil, taken
	}
	if err := s.checkRoom(owner, true); err != nil {
		return nil, err
	}
	asked := settings{RunFile: request.RunFile, Parallel: int(request.Parallel), Fingerprint: request.Fingerprint}
	if err := s.start(r, record{settings: asked, Name: runfile.DefaultName(request.FileName), Owner: owner, Created: time.Now().UTC()}); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.runs[id] = r
	s.mu.Unlock()
	return r.describeFully()
}

// GetRun implements the Inference service.
func (s *Service) GetRun(ctx context.Context, request *pb.GetRunRequest) (*pb.Run, error) {
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	return r.describeFully()
}

// ListRuns implements the Inference service.
func (s *Service) ListRuns(ctx context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	// A page token is the key of the last run given, so it outlives that run.
	key := func(v RunView) string { return v.Created.Format("20060102150405.000000000/") + v.ID }
	views := s.Runs(auth.Caller(ctx))
	views = views[sort.Search(len(views), func(i int) bool { return key(views[i]) > request.PageToken }):]
	response := &pb.ListRunsResponse{}
	if size := int(min(cmp.Or(request.PageSize, 100), 1000)); len(views) > size {
		views, response.NextPageToken = views[:size], key(views[size-1])
	}
	for _, view := range views {
		view.Notices = nil
		listed := view.message()
		listed.SizeBytes = folderSize(view.Folder)
		response.Runs = append(response.Runs, listed)
	}
	return response, nil
}

// WatchRun implements the Inference service.
func (s *Service) WatchRun(request *pb.WatchRunRequest, stream grpc.ServerStreamingServer[pb.Run]) error {
	r, err := s.find(stream.Context(), request.Id)
	if err != nil {
		return err
	}
	release, err := s.watches.take(stream.Context())
	if err != nil {
		return err
	}
	defer release()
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
		if s.open.Err() != nil {
			return errStopping
		}
	}
}

// CancelRun implements the Inference service.
func (s *Service) CancelRun(ctx context.Context, request *pb.CancelRunRequest) (*pb.Run, error) {
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	if _, current := r.state(); current != nil {
		r.log.Info("cancelling", "token", auth.Caller(ctx).Name)
		current.cancel(errCancelled)
		select {
		case <-current.ended:
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
	if s.open.Err() != nil && r.view().State == Running {
		return nil, errStopping
	}
	return r.describeFully()
}

// ResumeRun implements the Inference service.
func (s *Service) ResumeRun(ctx context.Context, request *pb.ResumeRunRequest) (*pb.Run, error) {
	s.control.Lock()
	defer s.control.Unlock()
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	stored, current := r.state()
	next := stored
	next.RunFile, next.Parallel, next.RetryFailed = cmp.Or(request.RunFile, stored.RunFile), int(request.Parallel), request.RetryFailed
	next.Fingerprint = request.Fingerprint
	if request.RunFile == "" {
		next.Parallel, next.Fingerprint = cmp.Or(next.Parallel, stored.Parallel), cmp.Or(next.Fingerprint, stored.Fingerprint)
	}
	if current == nil {
		if err = s.checkRoom(stored.Owner, false); err == nil {
			err = s.start(r, next)
		}
	} else if next.unnamed() != stored.unnamed() {
		err = status.Errorf(codes.FailedPrecondition, "the run %s is running with other settings; cancel it first, then resume it", r.id)
	}
	if err != nil {
		return nil, err
	}
	return r.describeFully()
}

// DeleteRun implements the Inference service.
func (s *Service) DeleteRun(ctx context.Context, request *pb.DeleteRunRequest) (*pb.DeleteRunResponse, error) {
	s.control.Lock()
	defer s.control.Unlock()
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	if _, current := r.state(); current != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the run %s is running; cancel it first", r.id)
	}
	if s.config.BeforeDelete != nil {
		s.config.BeforeDelete()
	}
	if err := r.remove(); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	r.log.Info("deleted", "token", auth.Caller(ctx).Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, r.id)
	return &pb.DeleteRunResponse{}, nil
}
