package service

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/report"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server"
)

// chunkBytes keeps messages well under gRPC's usual limit of 4 MB.
const chunkBytes = 1 << 20

// StreamSamples implements the Inference service.
func (s *Service) StreamSamples(request *pb.StreamSamplesRequest, stream grpc.ServerStreamingServer[pb.Samples]) error {
	r, err := s.find(request.Id)
	if err != nil {
		return err
	}
	outcome, err := server.Inspect(stream.Context(), r.dir)
	if err == nil && (outcome.Result == nil || len(outcome.Result.Samples) == 0) {
		err = report.ErrNoSamples
	}
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	names := outcome.Space.ColumnNames()
	history, derived := outcome.Sampled()
	var row []float64
	for samples := range slices.Chunk(outcome.Result.Samples, chunkBytes/(8*(len(names)+3))) {
		batch := &pb.Samples{Names: names, Emulated: outcome.Emulated()}
		names = nil
		for _, sample := range samples {
			row = outcome.Space.Columns(row, history.Point(sample.Number), derived(sample.Number))
			batch.Values = append(batch.Values, row...)
			batch.LogWeights = append(batch.LogWeights, sample.LogWeight)
			batch.LogLikes = append(batch.LogLikes, history.LogLikes[sample.Number])
			batch.Modes = append(batch.Modes, uint32(sample.Mode))
		}
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

// StreamFiles implements the Inference service.
func (s *Service) StreamFiles(request *pb.StreamFilesRequest, stream grpc.ServerStreamingServer[pb.FileChunk]) error {
	r, err := s.find(request.Id)
	if err != nil {
		return err
	}
	if r.describe().State != pb.Run_STATE_FINISHED {
		return status.Errorf(codes.FailedPrecondition, "the run %s has not finished", r.id)
	}
	folder := os.DirFS(r.dir)
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == recordFile || strings.HasPrefix(path, "run.") {
			return err
		}
		file, err := folder.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for first := true; ; first = false {
			data := make([]byte, chunkBytes)
			n, err := io.ReadFull(file, data)
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return err
			}
			if n == 0 && !first {
				return nil
			}
			if err := stream.Send(&pb.FileChunk{Path: path, Data: data[:n]}); err != nil {
				return err
			}
		}
	})
}
