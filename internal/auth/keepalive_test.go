package auth

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

type dayLong struct{ describer }

func (dayLong) Evaluate(ctx context.Context, _ *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	select {
	case <-time.After(24 * time.Hour):
	case <-ctx.Done():
	}
	return &pb.EvaluateResponse{}, nil
}

// freezable stops delivering what the server sends once frozen is closed.
type freezable struct {
	net.Conn
	frozen <-chan struct{}
}

func (c freezable) Read(data []byte) (int, error) {
	for {
		n, err := c.Conn.Read(data)
		select {
		case <-c.frozen:
			if err == nil {
				continue
			}
		default:
		}
		return n, err
	}
}

// callStockServer makes a day-long call, on synctest's clock, to a server with gRPC's defaults.
func callStockServer(t *testing.T, frozen <-chan struct{}) error {
	listener, server := bufconn.Listen(1<<16), grpc.NewServer()
	pb.RegisterLikelihoodServer(server, dayLong{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := Options{Token: "secret"}.DialWorker("127.0.0.1:1", "worker.test:1", grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
		conn, err := listener.Dial()
		return freezable{conn, frozen}, err
	}))
	must(t, err)
	defer conn.Close()
	_, err = pb.NewLikelihoodClient(conn).Evaluate(t.Context(), &pb.EvaluateRequest{})
	return err
}

func TestLongCallKeepsToAStockServersPingPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { must(t, callStockServer(t, nil)) })
}

func TestFrozenWorkerIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frozen, start := make(chan struct{}), time.Now()
		time.AfterFunc(time.Minute, func() { close(frozen) })
		if err := callStockServer(t, frozen); status.Code(err) != codes.Unavailable || time.Since(start) > 7*time.Minute {
			t.Errorf("error = %v after %v, want Unavailable within seven minutes", err, time.Since(start))
		}
	})
}
