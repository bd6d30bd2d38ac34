package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/nestling/nestling/internal/runfile"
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
}

func decodeManifest(data []byte) (manifest, error) {
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("the stored configuration cannot be read: %w", err)
	}
	if m.Config == nil || m.Config.Params == nil || m.Config.Seed == nil {
		return m, errors.New("the stored configuration is incomplete")
	}
	return m, nil
}

// conflicts says, a sentence each, why the stored run cannot go on under file.
// The likelihood's source may differ, since the probe judges the likelihood.
func (m *manifest) conflicts(file *runfile.File) []string {
	stored := m.Config
	changes := file.Params.ChangesFrom(stored.Params)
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
	return changes
}
