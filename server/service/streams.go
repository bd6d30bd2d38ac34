package service

import (
	"bufio"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/owned"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/corner"
)

// chunkBytes keeps messages well under gRPC's usual limit of 4 MB.
const chunkBytes = 1 << 20

// StreamSamples implements the Inference service.
func (s *Service) StreamSamples(request *pb.StreamSamplesRequest, stream grpc.ServerStreamingServer[pb.Samples]) error {
	ctx := stream.Context()
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return err
	}
	release, err := s.downloads.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	return s.inspect(ctx, r, false, func(ctx context.Context, outcome report.Run) error {
		return sendSamples(ctx, outcome, stream)
	})
}

func sendSamples(ctx context.Context, outcome report.Run, stream grpc.ServerStreamingServer[pb.Samples]) error {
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
		if err := send(ctx, stream, batch); err != nil {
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
	r, err := s.find(ctx, request.Id)
	if err != nil {
		return err
	}
	release, err := s.downloads.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	plotted := slices.Contains(corner.Formats(), format)
	return s.inspect(ctx, r, plotted, func(ctx context.Context, outcome report.Run) (err error) {
		files := make([]owned.File, 1)
		switch {
		case format == "json":
			files[0] = report.SummaryFile("", report.Summarize(outcome))
		case plotted:
			files[0], _, err = report.Plot("corner."+format, outcome, request.Parameters)
		default:
			files, err = report.Export(format, report.DefaultPath("", format), outcome)
		}
		if err != nil {
			return err
		}
		return sendFiles(ctx, files, stream)
	})
}

func sendFolder(dir string, stream grpc.ServerStreamingServer[pb.FileChunk]) error {
	var files []owned.File
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && IsOutput(path) {
			files = append(files, owned.Copy(path, filepath.Join(dir, path)))
		}
		return err
	})
	if err != nil {
		return err
	}
	return sendFiles(stream.Context(), files, stream)
}

// sendFiles writes nothing to the disk, so results can be got off a full one.
func sendFiles(ctx context.Context, files []owned.File, stream grpc.ServerStreamingServer[pb.FileChunk]) error {
	for _, file := range files {
		if file.Fill == nil {
			continue
		}
		chunks := &chunkWriter{ctx: ctx, stream: stream, path: filepath.ToSlash(file.Path)}
		buffer := bufio.NewWriterSize(chunks, chunkBytes)
		err := cmp.Or(file.Fill(buffer), buffer.Flush())
		if err == nil && !chunks.sent {
			err = send(ctx, stream, &pb.FileChunk{Path: chunks.path})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// chunkWriter sends what is written to it as one file.
type chunkWriter struct {
	ctx    context.Context
	stream grpc.ServerStreamingServer[pb.FileChunk]
	path   string
	sent   bool
}

func (w *chunkWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		w.sent = true
		// gRPC may use a message after Send, and the caller its bytes after Write.
		if err := send(w.ctx, w.stream, &pb.FileChunk{Path: w.path, Data: slices.Clone(chunk)}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// send gives up when ctx ends, even if the client has stopped reading. The handler
// then has to return, which ends the stream and with it the Send.
func send[T any](ctx context.Context, stream grpc.ServerStreamingServer[T], message *T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() { sent <- stream.Send(message) }()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
