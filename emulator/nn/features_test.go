package nn_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/examples/networks/toy"
	"github.com/nestling/nestling/internal/linalg"
)

func autoencoder(t *testing.T, points linalg.Matrix, config nn.Config) (*nn.Network, *nn.Report) {
	t.Helper()
	config.Task = nn.Autoencoder
	return train(t, nn.Data{Inputs: points}, config)
}

// The training starts from another direction, and has to find the axis.
func TestLinearAutoencoderFindsTheFirstPrincipalComponent(t *testing.T) {
	points := toy.Gaussian(1000, newRand())
	turned := linalg.NewMatrix(1000, 2)
	for i := range 1000 {
		copy(turned.Row(i), []float64{points.Row(i)[0], -points.Row(i)[1]})
	}
	start, _ := autoencoder(t, turned, nn.Config{Hidden: []int{}, Features: 1})
	var pca stat.PC
	var axes mat.Dense
	pca.PrincipalComponents(mat.NewDense(1000, 2, points.Data), nil)
	pca.VectorsTo(&axes)
	for _, hessianFree := range []bool{false, true} {
		net, _ := autoencoder(t, points, nn.Config{Start: start, Validation: &nn.Data{Inputs: points}, HessianFree: hessianFree})
		ends := net.Decode(linalg.Matrix{Rows: 2, Cols: 1, Stride: 1, Data: []float64{0, 1}})
		along := floats.SubTo(make([]float64, 2), ends.Row(1), ends.Row(0))
		if sine := floats.Dot(along, mat.Col(nil, 1, &axes)) / floats.Norm(along, 2); !(math.Abs(sine) < 1e-3) {
			t.Errorf("the feature is %.2g radians from the principal axis", sine)
		}
	}
}

func TestFeaturesAreWhiteAndOrdered(t *testing.T) {
	rng := newRand()
	points, fresh := toy.Gaussian(1000, rng), toy.Gaussian(1000, rng)
	for _, hidden := range [][]int{{}, {6}} {
		net, _ := autoencoder(t, points, nn.Config{Hidden: hidden, Features: 2, Iterations: 30, Validation: &nn.Data{Inputs: fresh}})
		if r := stat.Correlation(net.Predict(fresh).Data, fresh.Data, nil); !(r > 0.998) {
			t.Errorf("%v: the correlation is %v", hidden, r)
		}
		features, moments := net.Encode(points), linalg.NewMatrix(2, 2)
		linalg.Mul(moments, 1e-3, features, true, features, false, 0)
		if !floats.EqualApprox(moments.Data, []float64{1, 0, 0, 1}, 1e-6) || !(rms(net.Decode(features), net.Predict(points)) < 1e-10) {
			t.Errorf("%v: the second moments are %v, or decoding differs from predicting", hidden, moments.Data)
		}
		ends := net.Decode(linalg.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float64{0, 0, 1, 0}}).Data
		// The axis of 1,000 points is known to 0.012 radians.
		if angle := math.Atan2(ends[3]-ends[1], ends[2]-ends[0]); !(math.Abs(angle-toy.GaussianAngle) < 0.05) {
			t.Errorf("%v: the first feature lies at %.3f radians", hidden, angle)
		}
	}
}

func TestOneFeatureBeatsPCA(t *testing.T) {
	rng := newRand()
	for _, config := range []nn.Config{{Starts: 2}, {Starts: 1, Pretrain: 10}, {Starts: 1, HessianFree: true, Iterations: 80}} {
		config.Hidden, config.Features = []int{13}, 1
		_, ring := autoencoder(t, toy.Ring(1000, rng), config)
		config.Hidden = []int{10}
		net, blobs := autoencoder(t, toy.Blobs(1000, rng), config)
		for _, report := range []*nn.Report{ring, blobs} {
			if ratio := report.Best.Validation.SquaredError / report.LinearError; !(ratio < 1.0/3) {
				t.Errorf("%+v: it leaves %.2f of PCA's error", config, ratio)
			}
		}
		if apart := toy.ScoreBlobs(net.Encode(toy.Blobs(2000, rng))); !(apart > 0.98) {
			t.Errorf("%+v: only %.3f of the points are with their blob", config, apart)
		}
	}
}

func TestNumberOfFeaturesIsFound(t *testing.T) {
	rng := newRand()
	mixed := func(rank, columns int, noise float64) linalg.Matrix {
		points, sources, mixing := linalg.NewMatrix(800, columns), linalg.NewMatrix(800, rank), linalg.NewMatrix(rank, columns)
		for _, m := range []linalg.Matrix{points, sources, mixing} {
			for i := range m.Data {
				m.Data[i] = rng.NormFloat64()
			}
		}
		linalg.Mul(points, 1, sources, false, mixing, false, noise)
		return points
	}
	for _, test := range []struct {
		name   string
		points linalg.Matrix
		hidden []int
		want   int
	}{
		{"3 of 200, in noise", mixed(3, 200, 2), []int{}, 3},
		{"7 of 12", mixed(7, 12, 0.1), []int{}, 7},
		{"2 of 6, exactly", mixed(2, 6, 0), []int{}, 2},
		{"a plane is not a curve", mixed(2, 30, 0.1), []int{4}, 2},
		{"a ring is", toy.Ring(800, rng), nil, 1},
	} {
		if net, _ := autoencoder(t, test.points, nn.Config{Hidden: test.hidden, Starts: 1, Iterations: 40}); net.FeatureCount() != test.want {
			t.Errorf("%s: it chose %d features", test.name, net.FeatureCount())
		}
	}
}

func TestGalaxiesAreDenoised(t *testing.T) {
	rng := newRand()
	images, _ := toy.Galaxies(240, rng)
	net, _ := autoencoder(t, images, nn.Config{Hidden: []int{}, Features: 10, Iterations: 3})
	noisy, clean := toy.Galaxies(20, rng)
	if before, after := rms(noisy, clean), rms(net.Predict(noisy), clean); !(after < before/2) {
		t.Errorf("the distance from the noise-free images goes from %.2f to %.2f", before, after)
	}
}

func TestPretrainingLearnsPrototypes(t *testing.T) {
	rng := newRand()
	points := linalg.NewMatrix(1600, 60)
	prototypes := make([]uint64, 8)
	for k := range prototypes {
		prototypes[k] = rng.Uint64()
	}
	for i := range points.Rows {
		for j := range points.Cols {
			points.Row(i)[j] = float64(prototypes[i%8]>>j&1) + 0.05*rng.NormFloat64()
		}
	}
	for _, activation := range []nn.Activation{nn.Sigmoid, nn.Tanh} {
		_, report := autoencoder(t, points, nn.Config{Hidden: []int{50, 30}, Features: 7, Activation: activation, Pretrain: 30, Iterations: 1})
		if left := report.Steps[0].Validation.SquaredError; !(left < 0.25) {
			t.Errorf("%s: before any fitting, %.2f of the variance is left", activation, left)
		}
	}
}
