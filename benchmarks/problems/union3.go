package problems

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/nestling/nestling/internal/linalg"
)

// cosmology is a model of the expansion without radiation. Hrd is h times the
// sound horizon in Mpc, and offset is added to every distance modulus.
type cosmology struct{ matter, hrd, curvature, w0, wa, offset float64 }

// The fits to DESI DR2 BAO (arXiv:2503.14738) and the Union3 supernovae (arXiv:2311.12098).
var union3Fits = map[string]struct {
	problem Problem
	model   func(theta []float64) cosmology
}{
	"desi-union3-lcdm": {
		Problem{
			Min: []float64{0.01, 10, -1}, Max: []float64{0.99, 1000, 1}, LogEvidence: -32.7022,
			Mean: []float64{0.30404, 101.038, -0.0776}, SD: []float64{0.00837, 0.704, 0.0886},
		},
		func(t []float64) cosmology { return cosmology{matter: t[0], hrd: t[1], w0: -1, offset: t[2]} },
	},
	"desi-union3-curved": {
		Problem{
			Min: []float64{0.01, 10, -0.3, -1}, Max: []float64{0.99, 1000, 0.3, 1}, LogEvidence: -33.687,
			Mean: []float64{0.2936, 100.459, 0.0512, -0.0741}, SD: []float64{0.0116, 0.827, 0.0397, 0.0886},
		},
		func(t []float64) cosmology {
			return cosmology{matter: t[0], hrd: t[1], curvature: t[2], w0: -1, offset: t[3]}
		},
	},
	"desi-union3-w0wa": {
		Problem{
			Min: []float64{0.01, 10, -3, -3, -1}, Max: []float64{0.99, 1000, 1, 2, 1}, LogEvidence: -32.4694,
			Mean: []float64{0.3289, 97.40, -0.696, -0.999, -0.0467}, SD: []float64{0.0194, 1.34, 0.112, 0.573, 0.0893},
		},
		func(t []float64) cosmology {
			return cosmology{matter: t[0], hrd: t[1], w0: t[2], wa: t[3], offset: t[4]}
		},
	},
}

// union3 returns one of union3Fits, with the data read from DataFolder.
func union3(name string) (Problem, error) {
	data, err := readDistances()
	if err != nil {
		return Problem{}, fmt.Errorf("%s: %w", name, err)
	}
	fit := union3Fits[name]
	problem := fit.problem
	problem.Name = name
	problem.LogLike = func(theta []float64) float64 { return data.logLike(fit.model(theta)) }
	return problem, nil
}

// distances are measurements of several kinds with one covariance.
type distances struct {
	measurements []measurement
	whiten       []float64 // The inverse of the covariance's Cholesky factor.
	stops        []stop    // The distinct redshifts, in rising order.
}

type measurement struct {
	quantity string
	z, value float64
	stop     int
}

// stop is a redshift, with the quadrature rule that reaches it from the one before.
type stop struct {
	epoch
	nodes   []epoch
	weights []float64
}

// epoch holds 1 + z and its logarithm.
type epoch struct{ stretch, logStretch float64 }

func readDistances() (*distances, error) {
	bao := readTable("desi-dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt")
	baoCovariance := readTable("desi-dr2/desi_gaussian_bao_ALL_GCcomb_cov.txt")
	moduli, moduliCovariance := readTable("union3/lcparam_full.txt"), readTable("union3/mag_covmat.txt")

	data := new(distances)
	first, n := len(bao.rows), len(bao.rows)+len(moduli.rows)
	covariance := make([]float64, n*n)
	for i := range bao.rows {
		data.measurements = append(data.measurements, measurement{quantity: bao.field(i, 2), z: bao.number(i, 0), value: bao.number(i, 1)})
		for j := range bao.rows {
			covariance[i*n+j] = baoCovariance.number(i, j)
		}
	}
	for i := range moduli.rows {
		data.measurements = append(data.measurements, measurement{quantity: "modulus", z: moduli.number(i, 1), value: moduli.number(i, 4)})
		for j := range moduli.rows {
			covariance[(first+i)*n+first+j] = moduliCovariance.number(1+i*len(moduli.rows)+j, 0)
		}
	}
	for _, t := range []*table{bao, baoCovariance, moduli, moduliCovariance} {
		if t.err != nil {
			return nil, t.err
		}
	}
	if !linalg.Cholesky(covariance, n) {
		return nil, errors.New("the covariance is not positive definite; download the data again")
	}
	data.whiten = linalg.InvertLower(covariance, n)
	data.planQuadrature()
	return data, nil
}

func (d *distances) planQuadrature() {
	var redshifts []float64
	for _, m := range d.measurements {
		redshifts = append(redshifts, m.z)
	}
	slices.Sort(redshifts)
	redshifts = slices.Compact(redshifts)
	for i, m := range d.measurements {
		d.measurements[i].stop = slices.Index(redshifts, m.z)
	}
	previous := 0.0
	for _, z := range redshifts {
		count := 3 + int(4*(z-previous))
		nodes, next := make([]float64, count), stop{epoch: epoch{1 + z, math.Log1p(z)}, weights: make([]float64, count)}
		quad.Legendre{}.FixedLocations(nodes, next.weights, previous, z)
		for _, node := range nodes {
			next.nodes = append(next.nodes, epoch{1 + node, math.Log1p(node)})
		}
		d.stops, previous = append(d.stops, next), z
	}
}

// hubbleDistance is H0/H, or NaN where the model has no real expansion rate.
func (c cosmology) hubbleDistance(at epoch) float64 {
	x := at.stretch
	darkEnergy := (1 - c.matter - c.curvature) * math.Exp(3*((1+c.w0+c.wa)*at.logStretch-c.wa*(x-1)/x))
	return 1 / math.Sqrt((c.matter*x+c.curvature)*x*x+darkEnergy)
}

// transverse bends a comoving distance by the curvature. Both are in units of c/H0.
func (c cosmology) transverse(comoving float64) float64 {
	switch root := math.Sqrt(math.Abs(c.curvature)); {
	case c.curvature > 0:
		return math.Sinh(root*comoving) / root
	case c.curvature < 0:
		return math.Sin(root*comoving) / root
	}
	return comoving
}

func (d *distances) logLike(c cosmology) float64 {
	if c.w0+c.wa >= 0 { // There would be no era of matter.
		return math.Inf(-1)
	}
	transverse, comoving := make([]float64, len(d.stops)), 0.0
	for i, stop := range d.stops {
		for k, node := range stop.nodes {
			comoving += stop.weights[k] * c.hubbleDistance(node)
		}
		transverse[i] = c.transverse(comoving)
	}
	const speedOfLight, supernovaH0 = 299792.458, 70
	unit, n := speedOfLight/(100*c.hrd), len(d.measurements)
	residuals, chiSquared := make([]float64, n), 0.0
	for i, m := range d.measurements {
		var model float64
		switch across, at := transverse[m.stop], d.stops[m.stop].epoch; m.quantity {
		case "DM_over_rs":
			model = unit * across
		case "DH_over_rs":
			model = unit * c.hubbleDistance(at)
		case "DV_over_rs":
			model = unit * math.Cbrt(m.z*across*across*c.hubbleDistance(at))
		case "modulus":
			model = 5*math.Log10(at.stretch*across*speedOfLight/supernovaH0) + 25 + c.offset
		}
		residuals[i] = model - m.value
		pull := linalg.Dot(residuals[:i+1], d.whiten[i*n:])
		chiSquared += pull * pull
	}
	if math.IsNaN(chiSquared) {
		return math.Inf(-1)
	}
	return -chiSquared / 2
}
