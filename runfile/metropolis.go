package runfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/runfile/cosmomc"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/prior"
)

const maxChains = 1024

var metropolisKeys = []string{"chains", "r_minus_1", "covmat"}

// Metropolis holds the settings of the Markov chains.
type Metropolis struct {
	Chains    int     `json:"chains,omitempty"`
	RMinusOne float64 `json:"r_minus_1,omitempty"`
	// Covmat holds the file's numbers, so that a service is sent no path.
	Covmat cosmomc.Covmat `json:"covmat,omitzero"`
}

func (r *reader) metropolis(block entry, file *File) Metropolis {
	fields := r.fields(block, metropolisKeys, nil)
	settings := Metropolis{
		Chains:    r.count(fields["chains"], classic.MinChains, maxChains),
		RMinusOne: r.positive(fields["r_minus_1"], 0),
	}
	e := fields["covmat"]
	if !e.given() || r.err != nil {
		return settings
	}
	covmat, err := r.covmat(e, file)
	if err != nil {
		r.fail(e.value, "covmat: %v", err)
	}
	if r.err != nil {
		return settings
	}
	settings.Covmat = covmat.Select(file.Params.SampledNames())
	if settings.Covmat.Params == nil {
		r.fail(e.value, "covmat names %s, of which none is a sampled parameter; spell the names as in params", quote(strings.Join(covmat.Params, " ")))
	}
	return settings
}

// covmat reads a path, or the names and the matrix in place.
func (r *reader) covmat(e entry, file *File) (covmat cosmomc.Covmat, err error) {
	if e.value.Kind != yaml.MappingNode {
		if r.folder == "" {
			r.fail(e.value, "covmat names a file, which only nestling run can read; submit the run with that, or write {params: [...], matrix: [[...]]}")
			return covmat, nil
		}
		return cosmomc.ReadCovmat(file.Path(r.path(e)))
	}
	fields := r.fields(e, []string{"params", "matrix"}, nil)
	if !fields["params"].given() || !fields["matrix"].given() {
		r.fail(e.value, "covmat must be a path, or {params: [...], matrix: [[...]]}")
		return covmat, nil
	}
	for _, name := range fields["params"].items() {
		covmat.Params = append(covmat.Params, r.text(name))
	}
	for _, row := range fields["matrix"].items() {
		var values []float64
		for _, value := range row.items() {
			values = append(values, r.finite(value))
		}
		covmat.Matrix = append(covmat.Matrix, values)
	}
	return covmat, covmat.Check()
}

// settings scales the covariance to the unit cube, at the priors' medians. A
// parameter that the worker maps, or that depends on others, has no fixed scale, and is left out.
func (m Metropolis) settings(space *prior.Space) classic.Metropolis {
	settings := classic.Metropolis{Chains: m.Chains, RMinusOne: m.RMinusOne}
	if m.Covmat.Params == nil {
		return settings
	}
	d, sampled := space.Dimensions(), space.Parameters(prior.Sampled)
	center := slices.Repeat([]float64{0.5}, d)
	axes, slopes := make([]int, len(m.Covmat.Params)), make([]float64, len(m.Covmat.Params))
	for k, name := range m.Covmat.Params {
		axes[k] = slices.Index(space.SampledNames(), name)
		if !sampled[axes[k]].Mapped() && !space.Dependent(axes[k]) {
			slopes[k] = space.Density(axes[k], center)
		}
	}
	settings.Covariance = make([]float64, d*d)
	for k, row := range m.Covmat.Matrix {
		for l, value := range row {
			settings.Covariance[axes[k]*d+axes[l]] = value * slopes[k] * slopes[l]
		}
	}
	return settings
}
