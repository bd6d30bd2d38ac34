package service

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/worker/emulated"
)

const (
	// mostPredicted is the most values in a response, which keeps it within
	// gRPC's usual limit of 4 MB.
	mostPredicted = 1 << 18
	emulatorsKept = 4
)

// Predict implements the Inference service.
func (s *Service) Predict(ctx context.Context, request *pb.PredictRequest) (*pb.PredictResponse, error) {
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	e, err := s.emulators.open(r)
	if err != nil {
		return nil, err
	}
	response := &pb.PredictResponse{Parameters: request.Parameters, DerivedNames: e.Derived, Checked: e.Checked}
	if len(response.Parameters) == 0 {
		response.Parameters = e.Sampled
	}
	width := len(response.Parameters)
	if most := mostPredicted / (2 + width + len(e.Derived)); len(request.Points) > most*width {
		return nil, status.Errorf(codes.InvalidArgument, "a request to this emulator may hold at most %d points; send several", most)
	}
	if len(request.Points)%width != 0 {
		return nil, status.Errorf(codes.InvalidArgument, "%d values do not make whole points of %d parameters", len(request.Points), width)
	}
	for rows := range slices.Chunk(request.Points, 1024*width) {
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
		predictions, err := e.Predict(response.Parameters, rows)
		if err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		for _, p := range predictions {
			response.LogLikes, response.Sds = append(response.LogLikes, p.LogLike), append(response.Sds, p.SD)
			response.Gradients, response.Derived = append(response.Gradients, p.Gradient...), append(response.Derived, p.Derived...)
		}
	}
	return response, nil
}

// emulators keeps those that were read last, since reading one factorizes a matrix.
type emulators struct {
	mu   sync.Mutex
	kept []keptEmulator
}

type keptEmulator struct {
	*emulated.Emulator
	file os.FileInfo
}

func (c *emulators) open(r *run) (*emulated.Emulator, error) {
	path := filepath.Join(r.dir, report.EmulatorFile)
	file, err := os.Stat(path)
	if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the run %s has no emulator; a run of method gp has one once it has a result", r.id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kept := range c.kept {
		if os.SameFile(kept.file, file) && kept.file.ModTime().Equal(file.ModTime()) {
			return kept.Emulator, nil
		}
	}
	e, err := emulated.Open(path)
	if err != nil {
		return nil, status.Error(codes.DataLoss, err.Error())
	}
	c.kept = slices.Insert(c.kept[:min(len(c.kept), emulatorsKept-1)], 0, keptEmulator{e, file})
	return e, nil
}
