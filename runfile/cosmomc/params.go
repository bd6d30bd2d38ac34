package cosmomc

import (
	"fmt"
	"math"
	"strings"

	"github.com/nestling/nestling/internal/number"
	"github.com/nestling/nestling/sampler/prior"
)

// fields splits a value as Fortran's list-directed read does, less any comment.
func (s setting) fields() []string {
	value := s.value
	if end := strings.IndexAny(value, "#!"); end >= 0 {
		value = value[:end]
	}
	return strings.Fields(strings.NewReplacer(",", " ", "'", " ", "−", "-").Replace(value))
}

// numbers gives NaN for the placeholder of a template, which may stand first.
func (s setting) numbers() ([]float64, error) {
	var values []float64
	for i, field := range s.fields() {
		value, ok := number.ParseTyped(field)
		if i == 0 && s.kind == "param" && field == "{"+s.tag+"}" {
			value = math.NaN()
		} else if !ok || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, s.at.errorf("%.40q is not a number, in %.80q; start a comment with #", field, s.key)
		}
		values = append(values, value)
	}
	return values, nil
}

// gaussian is a prior[...] line. Its sd is 0 if there is none, or it is turned off.
func (ini *Ini) gaussian(tag string) (mean, sd float64, err error) {
	s, _ := ini.find("prior[" + tag + "]")
	values, err := s.numbers()
	switch {
	case err != nil || len(values) == 0:
		return 0, 0, err
	case len(values) != 2:
		return 0, 0, s.at.errorf("%.80q needs two numbers, the mean and the standard deviation, and has %d; write decimals as 0.5", s.key, len(values))
	}
	return values[0], math.Abs(values[1]), nil
}

// Parameters gives the param[...] lines in the order that they were read. A
// prior[...] line makes a flat prior a Gaussian that is cut at the same ends.
func (ini *Ini) Parameters() ([]prior.Parameter, error) {
	var parameters []prior.Parameter
	for _, s := range ini.settings {
		switch s.kind {
		case "param":
			p, err := ini.parameter(s)
			if err != nil {
				return nil, err
			}
			if err := p.Validate(); err != nil {
				return nil, s.at.errorf("%.80q: %w", s.key, err)
			}
			parameters = append(parameters, p)
		case "prior":
			if err := ini.checkSubject(s); err != nil {
				return nil, err
			}
		}
	}
	if len(parameters) == 0 {
		return nil, fmt.Errorf("%s has no line such as param[name] = centre min max start_width propose_width", ini.path)
	}
	return parameters, nil
}

func (ini *Ini) parameter(s setting) (prior.Parameter, error) {
	p := prior.Parameter{Name: s.tag}
	values, err := s.numbers()
	switch {
	case err != nil:
		return p, err
	case len(values) != 1 && len(values) != 5:
		return p, s.at.errorf("%.80q needs one number, or five (centre min max start_width propose_width), and has %d; write decimals as 0.5", s.key, len(values))
	case len(values) == 1 || values[4] == 0:
		if math.IsNaN(values[0]) {
			return p, s.at.errorf("%.80q has neither a value nor a range; give centre min max start_width propose_width", s.key)
		}
		p.Value = &values[0]
		return p, nil
	}
	centre, lower, upper := values[0], values[1], values[2]
	if centre < lower || centre > upper {
		return p, s.at.errorf("the centre of %.80q, %v, is not between its min and max, %v and %v; the centre comes first", s.key, centre, lower, upper)
	}
	if !math.IsNaN(centre) {
		p.Ref, p.Proposal = &centre, new(math.Abs(values[4]))
	}
	p.Prior = prior.Uniform(lower, upper)
	mean, sd, err := ini.gaussian(s.tag)
	if sd != 0 {
		p.Prior = &prior.Distribution{Name: "truncnorm", Arguments: map[string]float64{"loc": mean, "scale": sd, "min": lower, "max": upper}}
	}
	return p, err
}

// checkSubject catches a misspelt prior. Shared files of defaults may well have
// priors for parameters that a run lacks, so only the first file is held to it.
func (ini *Ini) checkSubject(s setting) error {
	_, ofParameter := ini.find("param[" + s.tag + "]")
	_, ofCombination := ini.find("linear_combination[" + s.tag + "]")
	if ofParameter || ofCombination || s.at.file != ini.path || len(s.fields()) == 0 {
		return nil
	}
	return s.at.errorf("%.80q has no param[...] or linear_combination[...] of that name, in that letter case; correct or remove it", s.key)
}

// CheckSeparable fails if a prior is on a linear combination of parameters. No
// list of priors can hold that, so it counts only if CosmoMC is the likelihood.
func (ini *Ini) CheckSeparable() error {
	for _, s := range ini.settings {
		if s.kind != "linear_combination" {
			continue
		}
		if _, sd, err := ini.gaussian(s.tag); err != nil {
			return err
		} else if sd != 0 {
			return s.at.errorf("the prior on %.80q is applied only by CosmoMC itself, as a program; "+
				"for another likelihood, remove it here and add it to ln L", s.key)
		}
	}
	return nil
}
