package emulated

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"math"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/prior"
)

func init() { gob.RegisterName("standin.Guide", &Guide{}) }

// Guide is a saved emulator beside a true likelihood. It is saved whole with the
// sampler, so that a run can be read and resumed whatever becomes of the file.
type Guide struct {
	binding *Binding
	space   *prior.Space
}

// savedGuide is the stored form: the emulator's file, and the later run's parameters.
type savedGuide struct{ File, Parameters []byte }

// NewGuide binds an emulator to a later run's parameters. Derived values come
// from the true likelihood, so the emulator need not have them.
func NewGuide(e *Emulator, space *prior.Space) (*Guide, error) {
	inputs, err := prior.NewSpace(space.Parameters(prior.Sampled, prior.Fixed))
	if err != nil {
		return nil, err
	}
	binding, err := e.Under(inputs)
	return &Guide{binding, inputs}, err
}

// Predict takes points of the later run's unit cube. Where the emulator has
// learned nothing it is unsure, since the new priors may have their mass there.
func (g *Guide) Predict(points *linalg.Points) []emulator.Prediction {
	var rows []float64
	for i := range points.Count {
		rows = append(rows, g.space.Inputs(nil, points.Point(make([]float64, points.Dimensions), i))...)
	}
	located, inside := g.binding.locate(rows)
	predictions := g.binding.Model.Predict(located)
	for i, p := range predictions {
		if !inside[i] || math.IsInf(p.LogLike, -1) {
			predictions[i] = emulator.Prediction{SD: emulator.UnknownSD}
		}
	}
	return predictions
}

// GobEncode saves the guide.
func (g *Guide) GobEncode() ([]byte, error) {
	parameters, err := json.Marshal(g.space)
	if err != nil {
		return nil, err
	}
	var file, saved bytes.Buffer
	if err := g.binding.Write(&file); err != nil {
		return nil, err
	}
	err = gob.NewEncoder(&saved).Encode(savedGuide{file.Bytes(), parameters})
	return saved.Bytes(), err
}

// GobDecode restores the guide.
func (g *Guide) GobDecode(data []byte) error {
	var saved savedGuide
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved); err != nil {
		return err
	}
	e, err := read(bytes.NewReader(saved.File))
	if err != nil {
		return fmt.Errorf("its emulator: %w", err)
	}
	g.space = &prior.Space{}
	if err := json.Unmarshal(saved.Parameters, g.space); err != nil {
		return err
	}
	g.binding, err = e.Under(g.space)
	return err
}
