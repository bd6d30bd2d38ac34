package runfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/prior"
)

const mostCalls = 1e15

var (
	fileKeys = []string{
		"params", "likelihood", "constraints", "exchangeable", "guesses", "cost_ratio", "start_from", "method", "seed", "target", "search",
		"max_calls", "verify", "multinest", "metropolis", "gp", "name",
	}
	targetKeys    = []string{"log_evidence_error", "ess"}
	multiNestKeys = []string{"live_points", "efficiency", "constant_efficiency", "tolerance", "mode_floor"}

	// blocks says where a key belongs, for one that is wrongly indented.
	blocks = []struct {
		place string
		keys  []string
	}{
		{"at the top level, not indented", fileKeys},
		{"indented under target", targetKeys},
		{"indented under multinest", multiNestKeys},
		{"indented under gp", gpKeys},
		{"indented under metropolis", metropolisKeys},
		{"indented under likelihood", likelihoodKeys},
		{"indented under program", programKeys},
		{"under a parameter's name, beside its prior", []string{"latex", "periodic", "quick", "ref", "proposal"}},
	}
)

// Load reads and checks the run file at path. Its errors are of type *Error.
func Load(path string) (*File, error) {
	text, err := readLimited(path)
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return nil, &Error{File: path, Message: fmt.Sprintf("cannot read the run file: %v; give the path of a YAML file", err)}
	}
	if isIni(path) {
		return nil, &Error{File: path, Message: "this is not a run file; write one in YAML, with a likelihood and params: " + filepath.Base(path)}
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{File: path, Message: fmt.Sprintf("cannot find the file's folder: %v", err)}
	}
	return (&reader{name: path, folder: folder}).parse(text)
}

// readLimited reads only enough of a file to see that it is too large.
func readLimited(path string) ([]byte, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return io.ReadAll(io.LimitReader(source, MaxBytes+1))
}

// Parse checks the text of a run file, which its errors call name. They are of
// type *Error. It touches no file, network or environment variable, so it can
// be given what a client has sent.
func Parse(text []byte, name string) (*File, error) {
	return (&reader{name: name}).parse(text)
}

func (r *reader) parse(text []byte) (*File, error) {
	var file *File
	if root := r.document(text); root != nil {
		file = r.file(root)
	}
	if r.err != nil {
		return nil, r.err
	}
	return file, nil
}

// ParseMethod returns the method that text names, in any letter case.
func ParseMethod(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if slices.Contains(method.Names(), name) {
		return name, nil
	}
	return "", fmt.Errorf("unknown method %s; %s", quote(text), suggest(name, method.Names()))
}

func refusedFileKeys() map[string]string {
	refused := map[string]string{
		"prior":    "at the top level is Cobaya's external prior, which is not supported; write a cut under constraints, or add a log density to the likelihood",
		"theory":   "is a Cobaya block that is not supported; call the theory code from the likelihood",
		"sampler":  "is a Cobaya block that is not supported; remove it, or choose a method",
		"output":   "is not a key of the run file; use --out on the command line",
		"workers":  "is not a key of the run file; use --workers on the command line",
		"parallel": "is not a key of the run file; use --parallel on the command line",
	}
	for _, name := range []string{"auto", "bambi", "slice", "galilean"} {
		refused[name] = "has no block of its own; its live_points, tolerance and mode_floor go under multinest"
	}
	return refused
}

func (r *reader) file(root *yaml.Node) *File {
	fields := r.fields(entry{"the run file", root, root}, fileKeys, refusedFileKeys())
	for _, required := range [][2]string{
		{"params", "x: {prior: {min: 0, max: 1}}"},
		{"likelihood", "command: python3 likelihood.py"},
	} {
		if e := fields[required[0]]; e.key == nil {
			r.fail(root, "%s is missing; add it, with an entry such as %s", required[0], required[1])
		} else if !e.given() {
			r.fail(e.key, "%s is empty; indent under it an entry such as %s", required[0], required[1])
		}
	}
	if r.err != nil {
		return nil
	}
	defaults := sampler.DefaultGoal()
	target := r.fields(fields["target"], targetKeys, nil)
	var space *prior.Space
	if !namesIni(fields["params"]) {
		space = r.params(fields["params"])
	}
	file := &File{
		Name:       r.runName(fields["name"]),
		Folder:     r.folder,
		Params:     space,
		Likelihood: r.likelihood(fields["likelihood"]),
		Method:     r.method(fields["method"]),
		Seed:       r.seed(fields["seed"]),
		Target: Target{
			LogEvidenceError: r.positive(target["log_evidence_error"], defaults.LogEvidenceError),
			ESS:              r.positive(target["ess"], defaults.ESS),
		},
		Search:   r.search(fields["search"]),
		MaxCalls: r.count(fields["max_calls"], 1, mostCalls),
		Verify:   r.boolean(fields["verify"], defaults.Verify),
		GP:       r.gp(fields["gp"]),
	}
	if namesIni(fields["params"]) {
		r.iniParams(fields["params"], file)
	}
	if fields["likelihood"].value.Kind == yaml.SequenceNode {
		r.terms(fields["likelihood"], file)
	}
	if e := fields["start_from"]; e.given() {
		file.StartFrom = r.path(e)
	}
	if r.err == nil && file.Likelihood.Program != nil {
		r.checkDerived(fields["likelihood"], file.Likelihood.Program, file.Params)
	}
	if r.err == nil {
		file.Constraints, file.CostRatio = r.constraints(fields["constraints"], file.Params), r.costRatio(fields, file.Params)
		file.Exchangeable = r.exchangeable(fields["exchangeable"], file.Params)
		file.Guesses = r.guesses(fields["guesses"], file.Params)
		file.Metropolis = r.metropolis(fields["metropolis"], file)
		file.MultiNest = r.multiNest(fields["multinest"], file.Params.Dimensions())
	}
	return file
}

func (r *reader) constraints(block entry, space *prior.Space) (texts []string) {
	if !block.given() {
		return nil
	}
	for _, item := range block.items() {
		texts = append(texts, strings.TrimSpace(r.text(item)))
		if _, err := prior.NewConstraints(space, texts); err != nil {
			r.fail(item.value, "%v", err)
			break
		}
	}
	return texts
}

func (r *reader) costRatio(fields map[string]entry, space *prior.Space) float64 {
	e, quick := fields["cost_ratio"], slices.ContainsFunc(space.Parameters(), func(p prior.Parameter) bool { return p.Quick })
	switch ratio := r.positive(e, defaultCostRatio); {
	case quick && space.SlowInputs() == nil:
		r.fail(fields["params"].key, "every sampled parameter is quick; leave that off the ones that are dear to change")
	case ratio < 2:
		r.fail(e.value, "cost_ratio is the time of a slow call over that of a quick one, and must be at least 2")
	case quick:
		return ratio
	case e.given():
		r.fail(e.key, "cost_ratio needs quick parameters; give them quick: true")
	}
	return 0
}

func (r *reader) method(e entry) string {
	if !e.given() {
		return "auto"
	}
	name, err := ParseMethod(r.text(e))
	if err != nil {
		r.fail(e.value, "%v", err)
	}
	return name
}

func (r *reader) multiNest(block entry, dimensions int) MultiNest {
	fields := r.fields(block, multiNestKeys, nil)
	settings := MultiNest{
		LivePoints:         r.count(fields["live_points"], bound.MinPoints(dimensions), MaxLivePoints),
		Efficiency:         r.positive(fields["efficiency"], 0),
		ConstantEfficiency: r.boolean(fields["constant_efficiency"], false),
		Tolerance:          r.positive(fields["tolerance"], 0),
	}
	if settings.ConstantEfficiency && settings.Efficiency > 1 {
		r.fail(fields["efficiency"].value, "a constant efficiency is a share of the calls, so it must be at most 1, not %v", settings.Efficiency)
	}
	if floor := fields["mode_floor"]; floor.given() {
		settings.ModeFloor = new(r.finite(floor))
	}
	return settings
}
