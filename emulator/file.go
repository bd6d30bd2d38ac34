package emulator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/seal"
)

// A file is three parts, each of whole lines:
//
//	nestling-emulator FORMAT LENGTH SHA256
//	the Description, in JSON
//	the model, in the form that its kind gives it
//
// The length in bytes and the checksum are those of all after the first line.
const (
	magic = "nestling-emulator "
	// Format rises when a stored field changes its name or its meaning.
	Format = 1
	// MaxFileBytes is the size of the largest file that is written or read.
	MaxFileBytes        = 64 << 20
	maxDescriptionBytes = 2 << 20
)

// FileName is the name of the file in the output folder of the run that trained it.
const FileName = "emulator.nestling"

// Model is an Emulator that can be saved.
type Model interface {
	Emulator
	// PredictMeans is Predict without the sd.
	PredictMeans(points *linalg.Points) []Prediction
	// Remoteness is the squared distance of each point from the region that was
	// learned, in units of that region's spread. It is defined everywhere.
	Remoteness(points *linalg.Points) []float64

	kind() string
	encode(w io.Writer) error
}

// decoders read and check each kind of model.
var decoders = map[string]func(data []byte, description *Description) (Model, error){
	piecewiseKind: decodePiecewiseGP,
	networksKind:  decodeNetworks,
}

// File is a saved emulator.
type File struct {
	Description
	Model Model
	// Checksum tells one file from another. Read sets it.
	Checksum string
}

// Description says what a model stands for.
type Description struct {
	Kind    string `json:"kind"`    // Write sets it.
	Version string `json:"version"` // Of the nestling that trained it.
	// Parameters is the run's list of parameters, with their priors.
	Parameters  json.RawMessage `json:"parameters"`
	Constraints []string        `json:"constraints,omitempty"` // On those priors.
	// Sampled names the model's axes, and Derived its further outputs.
	Sampled []string `json:"sampled"`
	Derived []string `json:"derived"`
	// Identity is what the likelihood called itself, if anything.
	Identity string `json:"identity"`
	Calls    int    `json:"calls"`
	// Checked means that fresh true calls have confirmed its posterior.
	Checked bool `json:"checked"`
	// MaxLogLike is the highest value in the run's posterior, and TailLevel the
	// log of likelihood times prior density below which TailShare of it lay.
	MaxLogLike float64 `json:"max_log_likelihood"`
	TailLevel  float64 `json:"tail_level"`
}

// TailShare is the share of the trained posterior that is below its TailLevel.
const TailShare = 1e-3

// Write encodes the file in the present Format.
func (f *File) Write(w io.Writer) error {
	description := f.Description
	description.Kind = f.Model.kind()
	var body bytes.Buffer
	if err := errors.Join(json.NewEncoder(&body).Encode(description), f.Model.encode(&body)); err != nil {
		return err
	}
	if body.Len() > MaxFileBytes {
		return fmt.Errorf("the emulator takes %d bytes, and the limit is %d", body.Len(), MaxFileBytes)
	}
	_, err := w.Write(container.Seal(body.Bytes()))
	return err
}

var container = seal.Kind{
	Magic: magic, Format: Format, MaxBytes: MaxFileBytes,
	Foreign: "it is not a nestling emulator; give the emulator.nestling in the output folder of a gp or bambi run",
	Remedy:  "copy it again, in binary mode, or have its run write it again by repeating that run's command",
}

// Read decodes and checks a file. Its errors speak of the file as "it".
func Read(r io.Reader) (*File, error) {
	body, checksum, err := container.Open(r)
	if err != nil {
		return nil, err
	}
	f := &File{Checksum: checksum}
	line, model, _ := bytes.Cut(body, []byte("\n"))
	if len(line) > maxDescriptionBytes {
		return nil, fmt.Errorf("its description is longer than the limit of %d bytes", maxDescriptionBytes)
	}
	if err := json.Unmarshal(line, &f.Description); err != nil {
		return nil, fmt.Errorf("its description is not valid: %w", err)
	}
	decode, ok := decoders[f.Kind]
	if !ok {
		return nil, fmt.Errorf("it is an emulator of the kind %.40q, which this nestling does not know; upgrade nestling", f.Kind)
	}
	f.Model, err = decode(model, &f.Description)
	if err != nil {
		return nil, fmt.Errorf("its model is not valid: %w", err)
	}
	return f, nil
}
