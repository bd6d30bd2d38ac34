// Package emulated lets a saved emulator stand for its likelihood. The emulator
// works in the unit cube of the priors that it was trained under; this package
// takes the parameters' own values, by name.
package emulated

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/prior"
)

// identityPrefix starts the identity of every likelihood that is an emulator.
const identityPrefix = "nestling-emulator-"

// IsEmulator reports whether a worker's identity is that of a saved emulator, or of a sum with one.
func IsEmulator(identity string) bool { return strings.Contains(identity, identityPrefix) }

// Emulator is a saved emulator with its priors. It is safe for concurrent use.
type Emulator struct {
	*emulator.File
	Space *prior.Space

	mu          sync.Mutex
	constraints *prior.Constraints
}

// Open reads an emulator's file, or the one in an output folder.
func Open(path string) (*Emulator, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, emulator.FileName)
	}
	e, err := open(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; give the emulator.nestling in the output folder of a gp or bambi run", pathError.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the emulator %s: %w", path, err)
	}
	return e, nil
}

func open(path string) (*Emulator, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return read(source)
}

func read(source io.Reader) (e *Emulator, err error) {
	e = &Emulator{Space: &prior.Space{}}
	if e.File, err = emulator.Read(source); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(e.Parameters, e.Space); err != nil {
		return nil, fmt.Errorf("its parameters are not valid: %w", err)
	}
	if !slices.Equal(e.Space.SampledNames(), e.Sampled) || !slices.Equal(e.Space.DerivedNames(), e.Derived) {
		return nil, errors.New("its parameters are not those of its model")
	}
	if e.constraints, err = prior.NewConstraints(e.Space, e.Constraints); err != nil {
		return nil, fmt.Errorf("its constraints are not valid: %w", err)
	}
	return e, nil
}

// allows applies the constraints that it was trained under, which its model leaves out.
func (e *Emulator) allows(sampled []float64) bool {
	if len(e.Constraints) == 0 {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.constraints.AllowValues(sampled)
}

// WorkerIdentity is what the emulator calls itself as a likelihood.
func (e *Emulator) WorkerIdentity() string { return identityPrefix + e.Checksum[:16] }

// Prediction is what an emulator expects at one point. Where the point is
// forbidden or excluded, or was too low to learn, LogLike is -Inf and the rest is NaN.
type Prediction struct {
	LogLike, SD float64
	Gradient    []float64 // By each of the values given.
	Derived     []float64
}

// Predict takes rows of values for the named parameters: all that were sampled,
// and any that were fixed. A point outside the trained priors is an error.
func (e *Emulator) Predict(names []string, rows []float64) ([]Prediction, error) {
	b, err := e.Bind(names, e.Derived)
	if err != nil {
		return nil, err
	}
	if len(rows)%len(names) != 0 {
		return nil, fmt.Errorf("%d values do not make whole points of %d parameters", len(rows), len(names))
	}
	if err := b.CheckPoints(rows); err != nil {
		return nil, err
	}
	points, inside := b.locate(rows)
	predictions, unitCube := make([]Prediction, points.Count), make([]float64, points.Dimensions)
	for i, p := range e.Model.Predict(points) {
		predictions[i] = Prediction{p.LogLike, p.SD, make([]float64, len(names)), p.Derived}
		if !inside[i] || !(p.LogLike > math.Inf(-1)) {
			predictions[i] = Prediction{math.Inf(-1), math.NaN(), nans(len(names)), nans(len(e.Derived))}
			continue
		}
		points.Point(unitCube, i)
		for j, slope := range e.Space.SampledGradient(unitCube, e.Model.Gradient(unitCube)) {
			predictions[i].Gradient[b.places[j]] = slope
		}
		for _, fixed := range b.fixed {
			predictions[i].Gradient[fixed.place] = math.NaN() // It was never varied.
		}
	}
	return predictions, nil
}

func nans(count int) []float64 { return slices.Repeat([]float64{math.NaN()}, count) }

// Binding is an emulator with an order for its inputs and derived values.
type Binding struct {
	*Emulator
	width   int
	places  []int // Of each of the model's axes among the inputs.
	fixed   []fixedInput
	outputs []int // Of each derived value among the model's.
}

type fixedInput struct {
	name  string
	place int
	value float64
}

// Bind matches parameters by name.
func (e *Emulator) Bind(inputs, derived []string) (*Binding, error) {
	b := &Binding{Emulator: e, width: len(inputs)}
	trained := e.Space.Parameters(prior.Sampled, prior.Fixed)
	for place, name := range inputs {
		switch i := slices.IndexFunc(trained, func(p prior.Parameter) bool { return p.Name == name }); {
		case i < 0:
			return nil, fmt.Errorf("the emulator takes no parameter %.130q; it was trained with %s", name, strings.Join(e.Space.InputNames(), ", "))
		case slices.Contains(inputs[:place], name):
			return nil, fmt.Errorf("the parameter %q is given twice", name)
		case trained[i].Value != nil:
			b.fixed = append(b.fixed, fixedInput{name, place, *trained[i].Value})
		}
	}
	for _, name := range e.Sampled {
		b.places = append(b.places, slices.Index(inputs, name))
		if !slices.Contains(inputs, name) {
			return nil, fmt.Errorf("the emulator needs a value of %q, which was sampled in its training", name)
		}
	}
	for _, name := range derived {
		b.outputs = append(b.outputs, slices.Index(e.Derived, name))
		if !slices.Contains(e.Derived, name) {
			return nil, fmt.Errorf("the emulator has no derived parameter %.130q; it has [%s]", name, strings.Join(e.Derived, ", "))
		}
	}
	return b, nil
}

// CheckPoints names the first value that the training did not allow.
func (b *Binding) CheckPoints(rows []float64) error {
	var sampled, unitCube []float64
	for row := range slices.Chunk(rows, b.width) {
		for _, fixed := range b.fixed {
			if row[fixed.place] != fixed.value {
				return fmt.Errorf("%q is %v, but was fixed at %v when the emulator was trained", fixed.name, row[fixed.place], fixed.value)
			}
		}
		var inside bool
		sampled = b.pick(sampled, row)
		if unitCube, inside = b.Space.UnitCube(unitCube, sampled); !inside {
			j := slices.IndexFunc(unitCube, math.IsNaN)
			return fmt.Errorf("%q is %v, outside the prior that the emulator was trained under, %v",
				b.Sampled[j], sampled[j], b.Space.Parameters(prior.Sampled)[j].Prior)
		}
	}
	return nil
}

// pick writes a row's values in the order of the model's axes over dst.
func (b *Binding) pick(dst, row []float64) []float64 {
	dst = dst[:0]
	for _, place := range b.places {
		dst = append(dst, row[place])
	}
	return dst
}

// locate maps rows into the trained unit cube. One that lies outside, or that the
// constraints forbid, is put at the center.
func (b *Binding) locate(rows []float64) (points *linalg.Points, inside []bool) {
	points = linalg.NewPoints(len(b.places), len(rows)/b.width)
	inside = make([]bool, points.Count)
	var sampled, unitCube []float64
	for i := range inside {
		sampled = b.pick(sampled, rows[i*b.width:])
		unitCube, inside[i] = b.Space.UnitCube(unitCube, sampled)
		inside[i] = inside[i] && b.allows(sampled)
		if !inside[i] {
			unitCube = slices.Repeat([]float64{0.5}, len(unitCube))
		}
		points.Set(i, unitCube)
	}
	return points, inside
}
