package worker

import (
	"context"

	"google.golang.org/protobuf/proto"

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
	description := proto.CloneOf(s.work.evaluator.Describe())
	description.Held = s.work.holding()
	return description, nil
}

func (s *likelihoodServer) Evaluate(ctx context.Context, request *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	s.work.hold(request)
	return s.work.evaluate(ctx, request), nil
}
