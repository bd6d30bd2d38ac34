package main

import (
	"fmt"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/examples/networks/toy"
	"github.com/nestling/nestling/internal/linalg"
)

const freshPoints = 10_000

func sinc(rng *rand.Rand) (string, picture) {
	data := toy.Sinc(200, rng)
	net, _ := train(data, nn.Config{Hidden: []int{13}})
	score := toy.ScoreSinc(net, toy.Sinc(freshPoints, rng))

	grid := sweep(1, 0, -19, 19)
	values, sds := net.PredictWithErrors(grid)
	var points, truth, mean, upper, lower plotter.XYs
	for i, x := range data.Inputs.Data {
		points = append(points, plotter.XY{X: x, Y: data.Targets.Data[i]})
	}
	for i, x := range grid.Data {
		y, sd := values.Data[i], sds.Data[i]
		truth, mean = append(truth, plotter.XY{X: x, Y: toy.SincCurve(x)}), append(mean, plotter.XY{X: x, Y: y})
		upper, lower = append(upper, plotter.XY{X: x, Y: y + sd}), append(lower, plotter.XY{X: x, Y: y - sd})
	}
	slices.Reverse(lower)
	band, err := plotter.NewPolygon(slices.Concat(upper, lower))
	check(err)
	band.Color, band.Width = color.RGBA{0xc8, 0xdc, 0xf0, 0xff}, 0
	p := newPlot("Ramped sinc, 1+13+1", "x", "y")
	p.Add(band)
	dots(p, "data", points, color.Black)
	curve(p, "truth", truth, palette[1])
	curve(p, "network, ± its error bar", mean, palette[0])
	p.Legend.Left = true
	return fmt.Sprintf("RMS error against the noise-free curve %.4f, σ = %.4f, %.1f%% of fresh points within their error bars",
		score.RMS, net.Sigma[0], 100*score.Coverage), row(1.7*side, p)
}

func neal(rng *rand.Rand) (string, picture) {
	net, _ := train(toy.Neal(1000, rng), nn.Config{Task: nn.Classification, Hidden: []int{8}})
	fresh := toy.Neal(freshPoints, rng)
	accuracy, rule := toy.ScoreNeal(net, fresh)

	shown := fresh.Inputs.Slice(0, 2500, 0, 4)
	probabilities := net.Predict(shown)
	truth, predicted := newPlot("True classes of fresh points", "x1", "x2"), newPlot("Predicted by 4+8+3", "x1", "x2")
	for class := range 3 {
		dots(truth, "", pairs(shown, func(i int) bool { return fresh.Classes[i] == class }), palette[class])
		dots(predicted, "", pairs(shown, func(i int) bool { return floats.MaxIdx(probabilities.Row(i)) == class }), palette[class])
	}
	return fmt.Sprintf("accuracy %.1f%%, and %.1f%% by the true rule on the noisy inputs", 100*accuracy, 100*rule), row(side, truth, predicted)
}

func autoencoder(points linalg.Matrix, features int, hidden ...int) *nn.Network {
	net, _ := train(nn.Data{Inputs: points}, nn.Config{Task: nn.Autoencoder, Hidden: append([]int{}, hidden...), Features: features})
	return net
}

// squaredError is the mean over the entries.
func squaredError(a, b linalg.Matrix) float64 {
	return math.Pow(floats.Distance(a.Data, b.Data, 2), 2) / float64(len(a.Data))
}

// axisMiss is the angle, in degrees, between what decoding a feature traces and the Gaussian's axis of the same rank.
func axisMiss(net *nn.Network, feature int) float64 {
	ends := pairs(net.Decode(sweep(net.FeatureCount(), feature, 0, 1)), nil)
	from, to := ends[0], ends[len(ends)-1]
	angle := math.Atan2(to.Y-from.Y, to.X-from.X) - toy.GaussianAngle - float64(feature)*math.Pi/2
	return math.Abs(math.Remainder(angle, math.Pi)) * 180 / math.Pi
}

func gaussian(rng *rand.Rand) (string, picture) {
	points, fresh := toy.Gaussian(1000, rng), toy.Gaussian(freshPoints, rng)
	nets := []*nn.Network{autoencoder(points, 1), autoencoder(points, 2)}
	var plots []*plot.Plot
	for _, net := range nets {
		p := newPlot(fmt.Sprintf("2+%d+2", net.FeatureCount()), "x1", "x2")
		dots(p, "", pairs(points, nil), grey)
		for feature := range net.FeatureCount() {
			curve(p, fmt.Sprint("feature ", feature+1), pairs(net.Decode(sweep(net.FeatureCount(), feature, -3, 3)), nil), palette[feature])
		}
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
		plots = append(plots, p)
	}
	return fmt.Sprintf("2+1+2 lies %.2f° from the long axis; 2+2+2 has a correlation of %.4f%%",
		axisMiss(nets[0], 0), 100*stat.Correlation(nets[1].Predict(fresh).Data, fresh.Data, nil)), row(side, plots...)
}

// oneFeature compares a curved feature with a straight one, which is the first principal component.
func oneFeature(points, fresh linalg.Matrix, hidden, groups int) (net *nn.Network, ratio float64, p *plot.Plot) {
	net, linear := autoencoder(points, 1, hidden), autoencoder(points, 1)
	p = newPlot(fmt.Sprintf("2+%d+1+%[1]d+2", hidden), "x1", "x2")
	for group := range groups {
		shade := color.Color(grey)
		if groups > 1 {
			shade = palette[group]
		}
		dots(p, "", pairs(points, func(i int) bool { return i%groups == group }), shade)
	}
	trace := func(net *nn.Network) plotter.XYs {
		features := net.Encode(points).Data
		return pairs(net.Decode(sweep(1, 0, floats.Min(features), floats.Max(features))), nil)
	}
	curve(p, "PCA", trace(linear), palette[4])
	curve(p, "the feature", trace(net), color.Black)
	p.Y.Max += 0.1 * (p.Y.Max - p.Y.Min) // Room for the legend.
	return net, squaredError(net.Predict(fresh), fresh) / squaredError(linear.Predict(fresh), fresh), p
}

func ring(rng *rand.Rand) (string, picture) {
	points := toy.Ring(1000, rng)
	net, ratio, p := oneFeature(points, toy.Ring(freshPoints, rng), 13, 1)
	var along plotter.XYs
	for i, feature := range net.Encode(points).Data {
		along = append(along, plotter.XY{X: 180 + math.Atan2(0.5-points.Row(i)[1], 0.5-points.Row(i)[0])*180/math.Pi, Y: feature})
	}
	features := newPlot("Encoded", "angle round the ring, in degrees", "feature")
	dots(features, "", along, palette[0])
	return fmt.Sprintf("one feature leaves %.3f of PCA's squared error", ratio), row(side, p, features)
}

func blobs(rng *rand.Rand) (string, picture) {
	points, fresh := toy.Blobs(1000, rng), toy.Blobs(freshPoints, rng)
	net, ratio, p := oneFeature(points, fresh, 10, 4)
	var byBlob [4]plotter.XYs
	for i, feature := range net.Encode(points).Data {
		byBlob[i%4] = append(byBlob[i%4], plotter.XY{X: float64(i), Y: feature})
	}
	features := newPlot("Encoded", "row", "feature")
	for blob, points := range byBlob {
		dots(features, "", points, palette[blob])
	}
	return fmt.Sprintf("one feature leaves %.3f of PCA's squared error, and puts %.2f%% of fresh points with their own blob",
		ratio, 100*toy.ScoreBlobs(net.Encode(fresh))), row(side, p, features)
}
