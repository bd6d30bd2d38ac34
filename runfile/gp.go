package runfile

import (
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/sampler/active"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/prior"
)

// guessWidth is the share of its prior over which a ref with no width is spread.
const guessWidth = 0.02

var gpKeys = []string{"kernel", "reuse"}

// GP holds the settings of Gaussian-process active learning.
type GP struct {
	Kernel gp.Kernel `json:"kernel,omitempty"`
	// Reuse is an earlier run's folder, as it was written. File.Path resolves it.
	Reuse string `json:"reuse,omitempty"`
}

func (r *reader) gp(block entry) GP {
	fields := r.fields(block, gpKeys, nil)
	var settings GP
	if e := fields["kernel"]; e.given() {
		settings.Kernel = gp.Kernel(r.choice(e, []string{string(gp.RBF), string(gp.Matern)}))
	}
	if e := fields["reuse"]; e.given() {
		settings.Reuse = r.path(e)
	}
	return settings
}

func (r *reader) path(e entry) string {
	path := r.text(e)
	if path == "" {
		r.fail(e.key, "%s must be a path, and is empty", e.name)
	}
	return path
}

// guess reads Cobaya's ref, which is a value, [mean, sd] or a distribution, and
// its proposal, which is the better measure of the width where there are both.
func (r *reader) guess(p *prior.Parameter, ref, proposal entry) {
	if p.Prior == nil || !ref.given() {
		return
	}
	switch ref.value.Kind {
	case yaml.MappingNode:
		if d := r.prior(ref, scope{}); r.err == nil {
			median, halfWidth := d.Spread()
			p.Ref, p.Proposal = &median, &halfWidth
		}
	case yaml.SequenceNode:
		items := ref.items()
		if len(items) != 2 {
			r.fail(ref.value, "ref must be a value, [mean, sd] or {dist: NAME, ...}")
			return
		}
		p.Ref, p.Proposal = new(r.finite(items[0])), new(r.finite(items[1]))
	default:
		p.Ref = new(r.finite(ref))
	}
	if proposal.given() {
		p.Proposal = new(r.finite(proposal))
	}
}

// start puts the refs in the unit cube. One outside its prior is no guess.
func start(space *prior.Space) active.Start {
	points, _ := refs(space).place(space)
	if len(points) == 0 {
		return active.Start{}
	}
	sampled, center := space.Parameters(prior.Sampled), points[0]
	widths, guessed := make([]float64, len(sampled)), false
	for j, p := range sampled {
		if math.IsNaN(center[j]) || p.Ref == nil { // A parent may have been placed for its child's sake.
			center[j] = 0.5
			continue
		}
		widths[j], guessed = guessWidth, true
	}
	for j, p := range sampled {
		if widths[j] > 0 && p.Proposal != nil && *p.Proposal > 0 {
			widths[j] = min(*p.Proposal*space.Density(j, center), 0.3)
		}
	}
	if !guessed {
		return active.Start{}
	}
	return active.Start{Center: center, Widths: widths}
}

// rulers tabulates the priors whose parameters cannot be read off their axes as they stand. It is nil if there are none.
func rulers(space *prior.Space) (rulers []gp.Ruler) {
	if space.Dimensions() > method.MaxEmulatedDimensions {
		return nil
	}
	for j, p := range space.Parameters(prior.Sampled) {
		lower, _ := p.Bounds()
		plain := p.Prior.Name == "norm" || p.Prior.Name == "uniform" && lower <= 0
		if plain || p.Periodic || p.Mapped() || p.Integer() || space.Dependent(j) {
			continue
		}
		if rulers == nil {
			rulers = make([]gp.Ruler, space.Dimensions())
		}
		rulers[j].Signed = math.IsInf(lower, -1)
		rulers[j].Table = gp.Tabulate(func(u float64) float64 {
			if rulers[j].Signed {
				return space.Quantile(j, u)
			}
			return math.Log(space.Quantile(j, u) - min(lower, 0))
		})
	}
	return rulers
}
