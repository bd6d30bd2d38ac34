package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Serve runs the Likelihood service on server until ctx ends, and then departs.
func Serve(ctx context.Context, server *auth.Server, evaluator Evaluator, departure Departure) error {
	work := newRecent(evaluator)
	pb.RegisterLikelihoodServer(server, &likelihoodServer{work: work})
	serving, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		defer work.stop()
		served <- server.Run(serving)
	}()
	failure := work.workUntil(ctx, departure)
	defer time.AfterFunc(goodbyeTime, hangUp).Stop()
	server.GracefulStop()
	hangUp()
	if err := <-served; !errors.Is(err, grpc.ErrServerStopped) { // It may not have begun.
		return cmp.Or(failure, err)
	}
	return failure
}

type likelihoodServer struct {
	pb.UnimplementedLikelihoodServer
	work *recent
}

func (s *likelihoodServer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	description := proto.CloneOf(s.work.evaluator.Describe())
	description.Held, description.AnswersHealthChecks = s.work.holding(), true
	return description, nil
}

func (s *likelihoodServer) Evaluate(ctx context.Context, request *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	s.work.hold(request)
	return s.work.evaluate(ctx, request), nil
}

func (s *likelihoodServer) Abandon(_ context.Context, request *pb.AbandonRequest) (*pb.AbandonResponse, error) {
	s.work.abandon(request)
	return &pb.AbandonResponse{}, nil
}
