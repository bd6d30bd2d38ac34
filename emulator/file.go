package emulator

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/linalg"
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
	maxFirstLineBytes   = 128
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
	patchworkKind: decodePatchwork,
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
	Parameters json.RawMessage `json:"parameters"`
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
	_, err := w.Write(sealed(body.Bytes()))
	return err
}

func sealed(body []byte) []byte {
	return append(fmt.Appendf(nil, "%s%d %d %x\n", magic, Format, len(body), sha256.Sum256(body)), body...)
}

const copyAgain = "copy it again, in binary mode, or have its run write it again by repeating that run's command"

// Read decodes and checks a file. Its errors speak of the file as "it".
func Read(r io.Reader) (*File, error) {
	body, checksum, err := unseal(r)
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
	if f.Model, err = decode(model, &f.Description); err != nil {
		return nil, fmt.Errorf("its model is not valid: %w", err)
	}
	return f, nil
}

// unseal returns what follows the first line, once that has vouched for it.
func unseal(r io.Reader) (body []byte, checksum string, err error) {
	start, err := io.ReadAll(io.LimitReader(r, maxFirstLineBytes))
	if err != nil {
		return nil, "", err
	}
	if !bytes.HasPrefix(start, []byte(magic)) && !strings.HasPrefix(magic, string(start)) {
		return nil, "", errors.New("it is not a nestling emulator; give the emulator.nestling in the output folder of a gp run")
	}
	line, rest, whole := bytes.Cut(start, []byte("\n"))
	fields := append(strings.Fields(string(line)), "", "", "", "")
	if format, _ := strconv.Atoi(fields[1]); format > Format {
		return nil, "", fmt.Errorf("it has format %d, from a later nestling, and this one reads format %d; upgrade nestling", format, Format)
	}
	length, err := strconv.ParseUint(fields[2], 10, 63)
	switch {
	case !whole && len(start) < maxFirstLineBytes:
		return nil, "", fmt.Errorf("it is cut short, at %d bytes; %s", len(start), copyAgain)
	case err != nil || fields[1] != strconv.Itoa(Format):
		return nil, "", errors.New("its first line is damaged; " + copyAgain)
	case length > MaxFileBytes:
		return nil, "", fmt.Errorf("it holds %d bytes, and the limit is %d", length, MaxFileBytes)
	}
	if body, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(rest), r), int64(length)+1)); err != nil {
		return nil, "", err
	}
	switch checksum = fmt.Sprintf("%x", sha256.Sum256(body)); {
	case len(body) < int(length):
		return nil, "", fmt.Errorf("it is cut short, with %d of its %d bytes; %s", len(body), length, copyAgain)
	case checksum != fields[3]:
		return nil, "", errors.New("it has been changed or damaged, and fails its checksum; " + copyAgain)
	}
	return body, checksum, nil
}
