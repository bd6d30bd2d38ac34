package service

import (
	"math"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestPredict(t *testing.T) {
	ctx := t.Context()
	client, _, _ := serve(t, t.TempDir())
	id, err := client.Submit(ctx, runFile+"method: gp\n")
	must(t, err)
	_, err = client.Watch(ctx, id, nil)
	must(t, err)
	got, err := client.PredictAt(ctx, id, nil, []float64{1.5}, []float64{-1})
	must(t, err)
	for i, x := range []float64{1.5, -1} {
		if p := got[i]; !(math.Abs(p.LogLike+x*x/2) < 0.01 && p.SD < 0.01 && math.Abs(p.Gradient[0]+x) < 0.01 && math.Abs(p.Derived["twice"]-2*x) < 0.01) {
			t.Errorf("at %v: %+v", x, p)
		}
	}
	stream, err := client.StreamSamples(ctx, &pb.StreamSamplesRequest{Id: id})
	must(t, err)
	batch, err := stream.Recv()
	must(t, err)
	if x := batch.Values[0]; !batch.Emulated || !(math.Abs(batch.Values[1]-2*x) < 0.01 && math.Abs(batch.LogLikes[0]+x*x/2) < 0.01) {
		t.Errorf("emulated = %v; the first sample is %v, with ln L = %v", batch.Emulated, batch.Values[:2], batch.LogLikes[0])
	}

	_, err = client.PredictAt(ctx, id, nil, []float64{6})
	wantCode(t, "outside the prior", err, codes.InvalidArgument)
	_, err = client.PredictAt(ctx, id, []string{"y"}, []float64{0})
	wantCode(t, "another name", err, codes.InvalidArgument)
	_, err = client.Predict(ctx, &pb.PredictRequest{Id: id, Points: make([]float64, mostPredicted)})
	wantCode(t, "too many points", err, codes.InvalidArgument)

	waiting, err := client.Submit(ctx, unserved)
	must(t, err)
	_, err = client.PredictAt(ctx, waiting, nil, []float64{0})
	wantCode(t, "no emulator", err, codes.FailedPrecondition)
}

func TestEmulationOpensNoPathForAClient(t *testing.T) {
	client, _, _ := serve(t, t.TempDir())
	for _, text := range []string{runFile + "method: gp\ngp: {reuse: " + t.TempDir() + "}", model + "likelihood: {emulator: " + t.TempDir() + "}"} {
		_, err := client.Submit(t.Context(), text)
		wantCode(t, text, err, codes.InvalidArgument)
	}
}
