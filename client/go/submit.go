package nestling

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/nestling/nestling/internal/owned"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Run is the state of a run: its progress, and at the end its result.
type Run = pb.Run

// Client submits runs to a nestling serve. Beside its own methods it has every
// call of the Inference service. All of them take a run's name in place of its id.
type Client struct {
	pb.InferenceClient
	connection *grpc.ClientConn
}

// Connect prepares a client of the service at HOST:PORT. The connection is made
// on first use.
func Connect(address string, security Security) (*Client, error) {
	connection, err := security.Dial(address)
	if err != nil {
		return nil, err
	}
	return &Client{pb.NewInferenceClient(connection), connection}, nil
}

// Close ends the connection. The service's runs go on.
func (c *Client) Close() error { return c.connection.Close() }

// Ping reports whether the service answers. It needs no token.
func (c *Client) Ping(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(c.connection).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

// Submit starts a run from the text of a run file, whose likelihood must be a
// pool, and returns its id.
func (c *Client) Submit(ctx context.Context, runFile string) (string, error) {
	run, err := c.CreateRun(ctx, &pb.CreateRunRequest{RunFile: runFile})
	return run.GetId(), err
}

// ID gives the id of the run that has an id or a name. Unlike the name, it always means that run.
func (c *Client) ID(ctx context.Context, idOrName string) (string, error) {
	run, err := c.GetRun(ctx, &pb.GetRunRequest{Id: idOrName})
	if status.Code(err) == codes.DataLoss { // A run that has lost its result.json can still be exported.
		return idOrName, nil
	}
	return run.GetId(), err
}

// Watch returns a run once it has ended, with an error if it failed. Meanwhile
// it calls update, unless that is nil, a few times a second. If the service goes
// away, Watch waits for it to come back.
func (c *Client) Watch(ctx context.Context, id string, update func(*Run)) (*Run, error) {
	if update == nil {
		update = func(*Run) {}
	}
	var last *Run
	var told []string
	for {
		stream, err := c.WatchRun(ctx, &pb.WatchRunRequest{Id: id})
		for first := true; err == nil; first = false {
			var run *Run
			if run, err = stream.Recv(); err != nil {
				break
			}
			if first { // A new stream begins with all of the run's messages.
				again := 0
				for again < min(len(told), len(run.Notices)) && told[again] == run.Notices[again] {
					again++
				}
				told, run.Notices = told[:again], run.Notices[again:]
			}
			id = run.Id // Another run may take its name meanwhile.
			last, told = run, append(told, run.Notices...)
			update(run)
			if run.Error != "" {
				return run, errors.New(run.Error)
			} else if run.State != pb.Run_STATE_RUNNING {
				return run, nil
			}
		}
		if last == nil || status.Code(err) != codes.Unavailable {
			return nil, err
		}
		update(&Run{Id: id, State: last.State, Progress: &pb.Progress{
			Stage: "disconnected", LogEvidence: math.Inf(-1), Calls: last.Progress.GetCalls(), Waiting: "waiting for the service to come back",
		}})
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Download writes the output files of a finished run into a folder. It replaces
// none until all have arrived, and none that were not fetched from the same run.
func (c *Client) Download(ctx context.Context, id, dir string) error {
	id, err := c.ID(ctx, id)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.StreamFiles(ctx, &pb.StreamFilesRequest{Id: id})
	if err != nil {
		return err
	}
	return receiveFiles(stream, id, dir)
}

// Export writes a run's best answer so far into a folder, in the request's format.
func (c *Client) Export(ctx context.Context, request *pb.ExportRunRequest, dir string) error {
	id, err := c.ID(ctx, request.Id)
	if err != nil {
		return err
	}
	request = proto.CloneOf(request)
	request.Id = id
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.ExportRun(ctx, request)
	if err != nil {
		return err
	}
	return receiveFiles(stream, id, dir)
}

func receiveFiles(stream grpc.ServerStreamingClient[pb.FileChunk], id, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(dir, ".download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	paths := map[string]bool{}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		path, err := filepath.Localize(chunk.Path)
		if err != nil {
			return fmt.Errorf("the service sent the file %q, which is not within the run's folder", chunk.Path)
		}
		paths[path] = true
		if err := appendTo(filepath.Join(staging, path), chunk.Data); err != nil {
			return err
		}
	}
	var files []owned.File
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		files = append(files, owned.Copy(filepath.Join(dir, path), filepath.Join(staging, path)))
	}
	return owned.In(dir, id).Write(files...)
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
