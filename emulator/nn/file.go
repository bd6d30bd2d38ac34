package nn

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nestling/nestling/internal/seal"
)

// FileName is the name of a network's file in the folder of its training.
const FileName = "network.nestling"

// A sealed file holds one line of JSON, and then the Weights and the Spread as
// little-endian doubles. The format rises when a field changes its name or its meaning.
var container = seal.Kind{
	Magic: "nestling-network ", Format: 1, MaxBytes: 1 << 30,
	Foreign: "it is not a nestling network; give the " + FileName + " that 'nestling net train' wrote, or its folder",
	Remedy:  "copy it again, in binary mode, or train it again",
}

// File is a network with the names of what it takes and gives.
type File struct {
	Version string `json:"version"` // Of the nestling that trained it.
	// Inputs and Outputs name columns of the training table. A classifier's Outputs are its classes.
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
	// Named is false if that table had no header, so that the names are its columns' numbers.
	Named bool `json:"named"`
	// Positions are where the inputs stood, from zero, among that table's Columns.
	Positions []int    `json:"positions"`
	Columns   int      `json:"columns"`
	Network   *Network `json:"network"`
}

// Write encodes the file.
func (f *File) Write(w io.Writer) error {
	var body bytes.Buffer
	if err := errors.Join(json.NewEncoder(&body).Encode(f),
		binary.Write(&body, binary.LittleEndian, f.Network.Weights), binary.Write(&body, binary.LittleEndian, f.Network.Spread)); err != nil {
		return err
	}
	if body.Len() > container.MaxBytes {
		return fmt.Errorf("the network takes %d bytes, and the limit is %d", body.Len(), container.MaxBytes)
	}
	_, err := w.Write(container.Seal(body.Bytes()))
	return err
}

// Read decodes and checks a file. Its errors speak of the file as "it".
func Read(r io.Reader) (*File, error) {
	body, _, err := container.Open(r)
	if err != nil {
		return nil, err
	}
	f := &File{}
	if err := f.decode(body); err != nil {
		return nil, fmt.Errorf("it is not a valid network: %w", err)
	}
	return f, nil
}

func (f *File) decode(body []byte) error {
	line, rest, _ := bytes.Cut(body, []byte("\n"))
	if err := json.Unmarshal(line, f); err != nil {
		return err
	}
	n, numbers := f.Network, make([]float64, len(rest)/8)
	if n == nil {
		return errors.New("it has no layers")
	}
	if _, err := binary.Decode(rest, binary.LittleEndian, numbers); err != nil {
		return err
	}
	weights := min(max(WeightCount(n.Sizes), 0), len(numbers))
	n.Weights = numbers[:weights:weights]
	if weights < len(numbers) {
		n.Spread = numbers[weights:]
	}
	if err := n.Check(); err != nil {
		return err
	}
	if len(f.Inputs) != n.InputCount() || len(f.Outputs) != n.OutputCount() || len(f.Positions) != n.InputCount() ||
		slices.Min(f.Positions) < 0 || slices.Max(f.Positions) >= f.Columns {
		return errors.New("the names do not fit the layers")
	}
	return nil
}
