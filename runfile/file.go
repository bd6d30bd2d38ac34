// Package runfile reads the YAML file that describes a run: its parameters,
// its likelihood, its method and its target.
package runfile

import (
	"math"
	"path/filepath"
	"time"

	"github.com/nestling/nestling/runfile/cosmomc"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/sampler/warm"
)

// Limits on a run file. Past them it is refused.
const (
	MaxBytes      = 512 << 10
	MaxParameters = 2000 // Sampled, fixed and derived together, with each element of a vector.
	MaxAliases    = 10_000
	// MaxExpandedBytes bounds the file's size with every alias written out.
	MaxExpandedBytes = 2 << 20
	MaxDepth         = 32
	MaxAddresses     = 10_000
	MaxLivePoints    = 1_000_000
	MaxGuesses       = 1000
)

const defaultCostRatio, mostOversample = 100, 32

// File is a checked run file, with its defaults filled in. Its JSON form has
// the run file's keys, and Parse reads that too.
type File struct {
	// Name is what the user calls the run. It has no effect on the answer.
	Name       string       `json:"name,omitempty"`
	Params     *prior.Space `json:"params"`
	Likelihood Likelihood   `json:"likelihood"`
	// Constraints are inequalities that cut the prior down.
	Constraints []string `json:"constraints,omitempty"`
	// Exchangeable has the names of each component of each group whose order makes no difference.
	// If it is empty and not nil, none is to be put in order.
	Exchangeable [][][]string `json:"exchangeable,omitzero"`
	// Guesses are where the search for modes also starts, in the parameters' own units.
	Guesses []Guesses `json:"guesses,omitempty"`
	// CostRatio is the time of a slow call over that of a quick one, or 0 if no parameter is quick.
	CostRatio float64 `json:"cost_ratio,omitempty"`
	// StartFrom is the path of an earlier posterior, as it was written.
	StartFrom string `json:"start_from,omitempty"`
	Method    string `json:"method"`
	// Seed is nil if the file leaves the choice to the program.
	Seed   *uint64 `json:"seed,omitempty"`
	Target Target  `json:"target"`
	// Search is the depth of the search for modes, or 0 to go by the cost of a call.
	Search float64 `json:"search,omitempty"`
	// MaxCalls is 0 if there is no limit.
	MaxCalls   int        `json:"max_calls,omitempty"`
	Verify     bool       `json:"verify"`
	MultiNest  MultiNest  `json:"multinest,omitzero"`
	GP         GP         `json:"gp,omitzero"`
	Metropolis Metropolis `json:"metropolis,omitzero"`
	// Folder is the absolute path of the folder that holds the file. Only Load
	// sets it.
	Folder string `json:"-"`
	// Ini is the CosmoMC file that Params came from, if they did.
	Ini *cosmomc.Ini `json:"-"`
}

// Likelihood is one source, or a sum of Terms. Of a sum's own Source, only Cost
// and OnFailure may be set.
type Likelihood struct {
	Source
	Terms []Term
}

// Source says where values come from. Exactly one of Command, Program, Address,
// Pool and Emulator is set, except that Emulator may stand beside another.
type Source struct {
	// Command is a program and its arguments, to start with no shell.
	Command []string `json:"command,omitempty"`
	Program *Program `json:"program,omitempty"`
	// Address lists gRPC servers as host:port.
	Address []string `json:"address,omitempty"`
	Pool    string   `json:"pool,omitempty"`
	// Emulator is a saved emulator's path, as it was written. File.Path resolves it.
	Emulator string `json:"emulator,omitempty"`

	// Plaintext says that the network to Address is trusted.
	Plaintext bool `json:"plaintext,omitempty"`
	// CAFile is as it was written. File.Path resolves it.
	CAFile string `json:"ca_file,omitempty"`

	// Each duration is 0 if the file does not give it.
	Timeout        Duration `json:"timeout,omitempty"`
	StartupTimeout Duration `json:"startup_timeout,omitempty"`
	Cost           Duration `json:"cost,omitempty"`

	OnFailure FailurePolicy `json:"on_failure,omitempty"`
}

// FailurePolicy says what a failed call means. When it is empty, failed calls
// are excluded, but leave the run unverified if they could hide mass.
type FailurePolicy string

// The policies that a file can choose.
const (
	ExcludeFailures FailurePolicy = "exclude"
	StopOnFailure   FailurePolicy = "stop"
)

// Target is the accuracy at which a run ends.
type Target struct {
	LogEvidenceError float64 `json:"log_evidence_error"`
	ESS              float64 `json:"ess"`
}

// MultiNest is method.MultiNest under the run file's names.
type MultiNest struct {
	LivePoints         int      `json:"live_points,omitempty"`
	Efficiency         float64  `json:"efficiency,omitempty"`
	ConstantEfficiency bool     `json:"constant_efficiency,omitempty"`
	Tolerance          float64  `json:"tolerance,omitempty"`
	ModeFloor          *float64 `json:"mode_floor,omitempty"`
}

// Duration is a time.Duration whose JSON form is text, such as "1m30s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText writes the duration with its units.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	*d = Duration(value)
	return err
}

// Goal says when the run has its answer.
func (f *File) Goal() sampler.Goal {
	depth := f.Search
	if depth == 0 && f.Likelihood.Cost > 0 {
		depth = method.SearchDepth(time.Duration(f.Likelihood.Cost))
	}
	return sampler.Goal{
		SearchDepth:      depth,
		LogEvidenceError: f.Target.LogEvidenceError,
		ESS:              f.Target.ESS,
		Verify:           f.Verify,
		ExcludeFailures:  f.Likelihood.OnFailure == ExcludeFailures,
	}
}

// MethodConfig gives the sampler's settings. Its seed is 0 while f.Seed is nil,
// and it lacks what gp.reuse and start_from name.
func (f *File) MethodConfig() method.Config {
	config := method.Config{
		Method:       f.Method,
		Axes:         f.Params.Axes(),
		Parents:      f.Params.ParentsOf(),
		Goal:         f.Goal(),
		Guesses:      f.guessedPoints(),
		Exchangeable: f.AxesOf(f.Exchangeable),
		EveryOrder:   f.Exchangeable != nil && len(f.Exchangeable) == 0,
		MultiNest: method.MultiNest{
			LivePoints:         f.MultiNest.LivePoints,
			Efficiency:         f.MultiNest.Efficiency,
			ConstantEfficiency: f.MultiNest.ConstantEfficiency,
			Tolerance:          f.MultiNest.Tolerance,
			ModeFloor:          f.MultiNest.ModeFloor,
		},
		Metropolis: f.Metropolis.settings(f.Params),
		GP:         method.GP{Kernel: f.GP.Kernel, Start: start(f.Params)},
	}
	if config.Method == "auto" || config.Method == "gp" {
		config.GP.Rulers = rulers(f.Params)
	}
	if f.Likelihood.Emulator == "" { // An emulator is quick, and beside a likelihood it leaves nothing to learn.
		config.Cost = time.Duration(f.Likelihood.Cost)
	}
	for j, p := range f.Params.Parameters(prior.Sampled) {
		if p.Mapped() {
			config.GP.Mapped = append(config.GP.Mapped, j)
		}
		if p.Quick { // The square root gives the least error for the time, if both blocks add alike to it.
			config.Axes[j].Oversample = int(min(max(math.Round(math.Sqrt(f.CostRatio)), 2), mostOversample))
		}
	}
	if f.StartFrom != "" {
		config.Start = &warm.Start{}
	}
	if f.Seed != nil {
		config.Seed = *f.Seed
	}
	return config
}

// OnEmulator reports whether a saved emulator is the only source.
func (l *Source) OnEmulator() bool {
	return l.Emulator != "" && len(l.Command) == 0 && l.Program == nil && len(l.Address) == 0 && l.Pool == ""
}

// Allows gives a test of the constraints, for one goroutine, or nil if there are none.
func (f *File) Allows() func(unitCube []float64) bool {
	if len(f.Constraints) == 0 {
		return nil
	}
	constraints, _ := prior.NewConstraints(f.Params, f.Constraints) // The reader has checked them.
	return constraints.Allow
}

// Path resolves a path that the file gives. The empty path stays empty.
func (f *File) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Folder, path)
}
