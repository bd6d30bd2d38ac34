package emulator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// A PiecewiseGP is stored as lines of JSON: its warp, and then each patch.
const piecewiseKind = "gp"

// Reading a patch factorizes a matrix with a row for each of its points, so the
// work is bounded by these and not by the file's size.
const (
	maxPatches = 1000
	maxPoints  = 12_000 // The root of the sum of the patches' squared counts.
	maxDegree  = 8
)

func (w *PiecewiseGP) kind() string { return piecewiseKind }

// Remoteness is measured from the nearest patch.
func (w *PiecewiseGP) Remoteness(points *linalg.Points) []float64 {
	warped, _ := w.Warp.Forward(points)
	least := slices.Repeat([]float64{math.MaxFloat64}, points.Count)
	for _, patch := range w.Patches {
		for i, value := range geometry.SquaredLengths(patch.Trust.Whitened(warped)) {
			if value < least[i] {
				least[i] = value
			}
		}
	}
	return least
}

func (w *PiecewiseGP) encode(to io.Writer) error {
	encoder := json.NewEncoder(to)
	err := encoder.Encode(w.Warp)
	undefined := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	for _, patch := range w.Patches {
		// One such value makes all of a derived output's predictions NaN, which
		// JSON cannot hold. The output is stored as null.
		stored := storePatch(patch)
		stored.Model.Outputs = slices.Clone(patch.Model.Outputs)
		for o, values := range stored.Model.Outputs {
			if o > 0 && slices.ContainsFunc(values, undefined) {
				stored.Model.Outputs[o] = nil
			}
		}
		err = errors.Join(err, encoder.Encode(stored))
	}
	return err
}

func decodePiecewiseGP(data []byte, description *Description) (Model, error) {
	w, d := &PiecewiseGP{}, len(description.Sampled)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&w.Warp); err != nil {
		return nil, err
	}
	if d == 0 || !indexes(w.Warp, d, d) {
		return nil, errors.New("its axes are not those of its parameters")
	}
	size := 0.0
	for decoder.More() {
		var stored StoredPatch
		if err := decoder.Decode(&stored); err != nil {
			return nil, err
		}
		patch := stored.Patch()
		if !patch.fits(d, len(description.Derived)) {
			return nil, fmt.Errorf("the parts of patch %d do not fit together", len(w.Patches)+1)
		}
		w.Patches, size = append(w.Patches, patch), math.Hypot(size, float64(patch.Model.Count()))
		if len(w.Patches) > maxPatches || size > maxPoints || size*float64(len(description.Derived)) > MaxFileBytes {
			return nil, fmt.Errorf("it is past the limits of %d patches and %d training points", maxPatches, maxPoints)
		}
	}
	if len(w.Patches) == 0 {
		return nil, errors.New("it has no patch")
	}
	for _, patch := range w.Patches {
		for o, values := range patch.Model.Outputs {
			if values == nil {
				patch.Model.Outputs[o] = slices.Repeat([]float64{math.NaN()}, patch.Model.Count())
			}
		}
		patch.Model.Prepare()
	}
	return w, nil
}

// fits reports whether every length and index is one that prediction can use.
func (p *Patch) fits(d, derived int) bool {
	m := &p.Model
	n, variables := m.Count(), 2*d
	if chart := m.Chart; chart != nil {
		variables = 3*d + 1
		if len(chart.Coordinates) != d || !frameFits(&chart.Frame, d) || n < (d+1)*(d+2)/2 ||
			slices.ContainsFunc(chart.Coordinates, func(c gp.Coordinate) bool { return !c.Valid() }) {
			return false
		}
	}
	return (m.Kernel == gp.RBF || m.Kernel == gp.Matern) && frameFits(&m.Frame, d) && frameFits(&p.Trust, d) &&
		len(m.Lengths) == d && slices.Min(m.Lengths) > 0 && m.Amplitude > 0 &&
		len(m.Points) == n*d && m.Appended >= 0 && m.Appended < n && len(m.Terms) > 0 && len(m.Terms) <= n &&
		!slices.ContainsFunc(m.Terms, func(t gp.Term) bool { return !indexes(t, variables, maxDegree) }) &&
		len(m.Outputs) == 1+derived && indexes(m.Mapped, d, derived) && m.Outputs[0] != nil &&
		!slices.ContainsFunc(m.Outputs, func(values []float64) bool { return values != nil && len(values) != n }) &&
		classifierFits(p.HeightClassifier, d) && classifierFits(p.ExclusionClassifier, d)
}

// indexes reports whether the list holds at most so many indices below length.
func indexes(list []int, length, most int) bool {
	return len(list) <= most && !slices.ContainsFunc(list, func(i int) bool { return i < 0 || i >= length })
}

func frameFits(f *geometry.Frame, d int) bool {
	return len(f.Center) == d && len(f.Factor) == d*d && len(f.Whiten) == d*d && indexes(f.Periodic, d, d)
}

func classifierFits(c *svm.Classifier, d int) bool {
	return c == nil || len(c.Support) == d*len(c.Weights)
}
