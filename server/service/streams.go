package service

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/internal/report/corner"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// chunkBytes keeps messages well under gRPC's usual limit of 4 MB.
const chunkBytes = 1 << 20

// StreamSamples implements the Inference service.
func (s *Service) StreamSamples(request *pb.StreamSamplesRequest, stream grpc.ServerStreamingServer[pb.Samples]) error {
	ctx := stream.Context()
	release, err := s.downloads.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	outcome, err := s.Inspect(ctx, auth.Caller(ctx), request.Id)
	if err != nil {
		return err
	}
	if outcome.Result == nil || len(outcome.Result.Samples) == 0 {
		return status.Error(codes.FailedPrecondition, report.ErrNoSamples.Error())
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
	r, err := s.find(stream.Context(), request.Id)
	if err != nil {
		return err
	}
	if r.view().State != Finished {
		return status.Errorf(codes.FailedPrecondition, "the run %s has not finished", r.id)
	}
	release, err := s.downloads.take(stream.Context())
	if err != nil {
		return err
	}
	defer release()
	return sendFolder(r.dir, stream)
}

// ExportRun implements the Inference service.
func (s *Service) ExportRun(request *pb.ExportRunRequest, stream grpc.ServerStreamingServer[pb.FileChunk]) error {
	ctx, format := stream.Context(), request.Format
	if formats := slices.Concat([]string{"json"}, report.Formats(), corner.Formats()); !slices.Contains(formats, format) {
		return status.Errorf(codes.InvalidArgument, "unknown format %.20q; choose one of %s", format, strings.Join(formats, ", "))
	}
	release, err := s.downloads.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	outcome, err := s.Inspect(ctx, auth.Caller(ctx), request.Id)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	defer os.RemoveAll(dir)
	files := make([]owned.File, 1)
	switch {
	case format == "json":
		files[0] = report.SummaryFile(dir, report.Summarize(outcome))
	case slices.Contains(corner.Formats(), format):
		files[0], _, err = report.Plot(filepath.Join(dir, "corner."+format), outcome, request.Parameters)
	default:
		files, err = report.Export(format, report.DefaultPath(dir, format), outcome)
	}
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	if err := owned.In(dir, request.Id).Write(files...); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return sendFolder(dir, stream)
}

func sendFolder(dir string, stream grpc.ServerStreamingServer[pb.FileChunk]) error {
	folder := os.DirFS(dir)
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !IsOutput(path) {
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
