package worker

import (
	"context"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Serve runs the Likelihood service on server until ctx ends.
func Serve(ctx context.Context, server *auth.Server, evaluator Evaluator) error {
	ctx, stop := context.WithCancel(ctx)
	work := newRecent(ctx, evaluator)
	defer work.wait()
	defer stop()
	pb.RegisterLikelihoodServer(server, &likelihoodServer{work: work})
	return server.Run(ctx)
}

type likelihoodServer struct {
	pb.UnimplementedLikelihoodServer
	work *recent
}

func (s *likelihoodServer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return s.work.evaluator.Describe(), nil
}

func (s *likelihoodServer) Evaluate(ctx context.Context, request *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	return s.work.evaluate(ctx, request), nil
}
