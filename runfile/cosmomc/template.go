package cosmomc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/sampler/prior"
)

// logZero is CosmoMC's infinity.
const logZero = 1e30

// Template writes the settings as one file that makes CosmoMC print -ln L at a
// point and exit. Each input's value is to go in place of {name}.
//
// CosmoMC adds the prior[...] lines to its total, unnormalised. Those that the run
// has as its own priors are therefore left out.
func (ini *Ini) Template(inputs []prior.Parameter) (string, error) {
	byName := map[string]prior.Parameter{}
	for _, p := range inputs {
		byName[p.Name] = p
	}
	lines := []string{"action = 4"}
	for _, s := range ini.settings {
		p, isInput := byName[s.tag]
		switch value := s.value; {
		case slices.Contains([]string{"action", "test_used_params", "test_check_compare"}, s.key):
			continue
		case s.key == "temperature":
			if values, err := s.numbers(); err != nil || len(values) > 0 && values[0] != 1 {
				return "", s.at.errorf("CosmoMC divides ln L by the temperature, %.40q; set it to 1", value)
			}
		// Calls run side by side, so each has to write in its own folder.
		case s.key == "root_dir":
			s.value = "./"
		case (s.key == "file_root" || s.key == "test_output_root") && value != "":
			s.value = filepath.Base(strings.Trim(value, "'"))
		case s.kind == "param" && isInput:
			s.value = s.centredOn(p)
		case s.kind == "prior" && isInput:
			if counted, err := ini.counts(p, s); err != nil {
				return "", err
			} else if counted {
				continue
			}
		}
		lines = append(lines, s.key+" = "+ini.anchored(s.value))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// centredOn keeps a varying parameter so, as CosmoMC's set-up expects some to be.
func (s setting) centredOn(p prior.Parameter) string {
	fields := s.fields()
	if p.Prior == nil || len(fields) != 5 {
		return "{" + p.Name + "}"
	}
	lower, upper := p.Bounds()
	return fmt.Sprintf("{%s} %v %v %s %s", p.Name, max(lower, -logZero), min(upper, logZero), fields[3], fields[4])
}

// counts reports whether the run's prior of p stands for the prior[...] line s.
func (ini *Ini) counts(p prior.Parameter, s setting) (bool, error) {
	mean, sd, err := ini.gaussian(p.Name)
	if err != nil || sd == 0 || p.Prior == nil {
		return true, err
	}
	if p.Prior.Name != "norm" && p.Prior.Name != "truncnorm" {
		return false, nil
	}
	scale, given := p.Prior.Arguments["scale"]
	if !given {
		scale = 1
	}
	if p.Prior.Arguments["loc"] != mean || scale != sd {
		return false, s.at.errorf("CosmoMC would apply %.80q on top of another Gaussian in params; make the two the same, or remove one", s.key)
	}
	return true, nil
}
