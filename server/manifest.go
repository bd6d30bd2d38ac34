package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/server/pool"
)

// ErrRefused is wrapped by the error of a run that was not started or resumed
// because of what was asked for. Nothing stored has been changed.
var ErrRefused = errors.New("refused")

// refusal marks an error as ErrRefused, and keeps its words.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, ErrRefused} }

// manifest is what the store holds beside the evaluations and the snapshots.
type manifest struct {
	ID      string `json:"id"`
	Version string `json:"version"` // Of the nestling that began the run.
	// Config always has a seed, and its goal is the last snapshot's.
	Config *runfile.File `json:"config"`
	Probe  *pool.Probe   `json:"probe,omitempty"`
	// Fingerprint is that of the last code which passed the check of stored calls.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Folder holds the run file, and is where the paths of saved emulators start.
	Folder string `json:"folder,omitempty"`
	// Allowed is the share of the priors that the constraints leave, if there are any.
	Allowed *prior.Fraction `json:"allowed,omitempty"`
	// MeasuredCost is the time of a call, to a power of ten, if that has set the depth of the search.
	MeasuredCost runfile.Duration `json:"measured_cost,omitempty"`
	// Emulates means that auto has turned to gp by itself.
	Emulates bool `json:"emulates,omitempty"`
	// Inherited is how many of the first points an earlier run had every value of.
	Inherited int `json:"inherited,omitempty"`
}

var errTainted = errors.New("some of the stored answers came from a faulty program or from another likelihood")

// tainted reports whether the run can be neither read nor resumed, since nothing says which answers are wrong.
func (m *manifest) tainted() bool { return m.Probe != nil && m.Probe.Tainted }

func decodeManifest(data []byte) (manifest, error) {
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("the stored configuration cannot be read: %w", err)
	}
	if m.Config == nil || m.Config.Params == nil || m.Config.Seed == nil {
		return m, errors.New("the stored configuration is incomplete")
	}
	m.Config.Folder = m.Folder
	return m, nil
}

// conflicts says, a sentence each, why the stored run cannot go on under file.
// The likelihood's source may differ, since the probe judges the likelihood.
func (m *manifest) conflicts(file *runfile.File) []string {
	stored := m.Config
	changes := file.Params.ChangesFrom(stored.Params)
	if !slices.Equal(file.Constraints, stored.Constraints) {
		changes = append(changes, fmt.Sprintf("the constraints were %q and are now %q", stored.Constraints, file.Constraints))
	}
	if !reflect.DeepEqual(file.Exchangeable, stored.Exchangeable) {
		changes = append(changes, fmt.Sprintf("exchangeable was %v and is now %v", stored.Exchangeable, file.Exchangeable))
	}
	if filepath.Clean(file.StartFrom) != filepath.Clean(stored.StartFrom) {
		changes = append(changes, fmt.Sprintf("it started from %q, and would now start from %q; nestling reweight resumes a run that it made", stored.StartFrom, file.StartFrom))
	}
	if file.Method != stored.Method {
		changes = append(changes, fmt.Sprintf("the method was %s and is now %s", stored.Method, file.Method))
	}
	if file.Seed != nil && *file.Seed != *stored.Seed {
		changes = append(changes, fmt.Sprintf("the seed was %d and is now %d", *stored.Seed, *file.Seed))
	}
	if !reflect.DeepEqual(file.MultiNest, stored.MultiNest) {
		// Marshal cannot fail on numbers that came through Parse.
		before, _ := json.Marshal(stored.MultiNest)
		after, _ := json.Marshal(file.MultiNest)
		changes = append(changes, fmt.Sprintf("the multinest block was %s and is now %s", before, after))
	}
	// The covariance shapes only the first steps, so it may change.
	if was, is := stored.Metropolis, file.Metropolis; was.Chains != is.Chains || was.RMinusOne != is.RMinusOne {
		changes = append(changes, "the metropolis block has other chains or another r_minus_1")
	}
	if was, is := stored.Likelihood, file.Likelihood; len(emulatedParts(stored)) != len(emulatedParts(file)) || (was.Emulator == "") != (is.Emulator == "") {
		changes = append(changes, "a saved emulator does not play the same part in the two")
	}
	switch was, is := stored.MethodConfig().Emulates(), file.MethodConfig().Emulates(); {
	case was != is && len(changes) == 0:
		choice := map[bool]string{true: "gp", false: "the direct way"}
		changes = append(changes, fmt.Sprintf("auto chose %s for a likelihood.cost of %v, and would choose %s for %v",
			choice[was], stored.Likelihood.Cost, choice[is], file.Likelihood.Cost))
	case was && is && describeGP(stored.GP) != describeGP(file.GP):
		changes = append(changes, fmt.Sprintf("the gp block was %s and is now %s", describeGP(stored.GP), describeGP(file.GP)))
	}
	return changes
}

// describeGP is the same for two spellings of one block.
func describeGP(block runfile.GP) string {
	if block.Reuse == "" {
		return fmt.Sprintf("{kernel: %s}", cmp.Or(block.Kernel, gp.RBF))
	}
	return fmt.Sprintf("{kernel: %s, reuse: %q}", cmp.Or(block.Kernel, gp.RBF), filepath.Clean(block.Reuse))
}
