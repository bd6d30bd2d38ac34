package runfile

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/runfile/cosmomc"
	"github.com/nestling/nestling/sampler/prior"
)

func isIni(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ini") }

func namesIni(params entry) bool {
	return params.value.Kind == yaml.ScalarNode && isIni(params.value.Value)
}

// iniParams reads params from a CosmoMC file. That has no derived parameters, so
// they are those that a program has patterns for.
func (r *reader) iniParams(e entry, file *File) {
	if r.folder == "" {
		r.fail(e.value, "params names the file %s, which only nestling run can read; submit the run with that, or list the parameters", quote(e.value.Value))
	}
	if r.err != nil {
		return
	}
	ini, err := cosmomc.Read(file.Path(r.text(e)), r.folder)
	var parameters []prior.Parameter
	if err == nil {
		parameters, err = ini.Parameters()
	}
	if err == nil && file.Likelihood.Command != nil {
		err = ini.CheckSeparable()
	}
	if err != nil {
		r.fail(e.value, "%v", err)
		return
	}
	if program := file.Likelihood.Program; program != nil {
		for _, name := range program.derivedNames() {
			parameters = append(parameters, prior.Parameter{Name: name, Derived: true})
		}
	}
	if len(parameters) > MaxParameters {
		r.fail(e.value, "params has %d parameters, and the limit is %d", len(parameters), MaxParameters)
	} else if file.Params, err = prior.NewSpace(parameters); err != nil {
		r.fail(e.value, "%v", err)
	}
	file.Ini = ini
}

func (p *Program) derivedNames() []string { return slices.Sorted(maps.Keys(p.Derived)) }
