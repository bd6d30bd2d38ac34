package emulator

import (
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
)

// These are the structs of an emulator's file. JSON and gob store their field
// names, so none may change. The models' own structs may, and are copied to and from these.

// StoredPatch is a Patch as files and runs of format 1 hold it.
type StoredPatch struct {
	Model             storedProcess
	Offset            float64
	Trust             storedFrame
	Radius            float64
	Classifier, Fence *storedClassifier
}

type storedProcess struct {
	Kernel string
	Frame  storedFrame
	Terms  [][]int
	Hyperparameters
	Points   []float64
	Outputs  [][]float64
	Laxity   []float64
	Appended int
	Chart    *storedChart `json:",omitempty"`
	Mapped   []int        `json:",omitempty"`
}

type storedChart struct {
	Coordinates []storedCoordinate
	Frame       storedFrame
}

type storedCoordinate struct {
	Open, Signed, Bent      bool
	Table                   []float64
	Center, Power, Exponent float64
}

// Hyperparameters are those of a StoredPatch. Gob stores the name of an embedded
// struct too, and only if it is exported.
type Hyperparameters struct {
	Lengths                 []float64
	Amplitude, Noise, Slack float64
}

type storedFrame struct {
	Center, Factor, Whiten []float64
	Periodic               []int
}

type storedClassifier struct {
	Gamma, Bias      float64
	Support, Weights []float64
	Indices          []int
	Converged        bool
}

type storedNetworks struct {
	Warp         []int
	Ranges       []storedRange
	DerivedCount int
}

type storedRange struct {
	Frame                                 storedFrame
	Radius, Offset, Scale, Floor, Ceiling float64
	Network, Derived                      *storedNetwork
	Fence                                 *storedClassifier
}

type storedNetwork struct {
	Task                               string
	Sizes                              []int
	Activations                        []string
	Weights, Sigma, Spread, ErrorScale []float64
	Inputs, Outputs                    storedWhitening
	Alpha                              float64
	SpreadColumns                      int
}

type storedWhitening struct{ Mean, Scale, Factor []float64 }

// The conversions of the small structs compile only while the two have the same fields.

func storePatch(p *Patch) StoredPatch {
	m := &p.Model
	return StoredPatch{
		Model: storedProcess{
			Kernel: string(m.Kernel), Frame: storedFrame(m.Frame), Terms: each(m.Terms, func(t gp.Term) []int { return t }),
			Hyperparameters: Hyperparameters(m.Hyperparameters), Points: m.Points, Outputs: m.Outputs, Laxity: m.NoiseScale, Appended: m.Appended,
			Chart: storeChart(m.Chart), Mapped: m.Mapped,
		},
		Offset: p.Offset, Trust: storedFrame(p.Trust), Radius: p.Radius,
		Classifier: (*storedClassifier)(p.HeightClassifier), Fence: (*storedClassifier)(p.ExclusionClassifier),
	}
}

// Patch shares the stored one's slices. Its model has yet to be prepared.
func (s *StoredPatch) Patch() *Patch {
	m := &s.Model
	return &Patch{
		Model: gp.Model{
			Kernel: gp.Kernel(m.Kernel), Frame: geometry.Frame(m.Frame), Terms: each(m.Terms, func(t []int) gp.Term { return t }),
			Hyperparameters: gp.Hyperparameters(m.Hyperparameters), Points: m.Points, Outputs: m.Outputs, NoiseScale: m.Laxity, Appended: m.Appended,
			Chart: loadChart(m.Chart), Mapped: m.Mapped,
		},
		Offset: s.Offset, Trust: geometry.Frame(s.Trust), Radius: s.Radius,
		HeightClassifier: (*svm.Classifier)(s.Classifier), ExclusionClassifier: (*svm.Classifier)(s.Fence),
	}
}

func storeChart(chart *gp.Chart) *storedChart {
	if chart == nil {
		return nil
	}
	return &storedChart{Frame: storedFrame(chart.Frame), Coordinates: each(chart.Coordinates, func(c gp.Coordinate) storedCoordinate {
		return storedCoordinate{Open: c.Open, Signed: c.Signed, Bent: c.Bent, Table: c.Table, Center: c.Center, Power: c.Power, Exponent: c.Exponent}
	})}
}

func loadChart(s *storedChart) *gp.Chart {
	if s == nil {
		return nil
	}
	return &gp.Chart{Frame: geometry.Frame(s.Frame), Coordinates: each(s.Coordinates, func(c storedCoordinate) gp.Coordinate {
		ruler := gp.Ruler{Open: c.Open, Signed: c.Signed, Table: c.Table}
		return gp.Coordinate{Ruler: ruler, Center: c.Center, Bent: c.Bent, Power: c.Power, Exponent: c.Exponent}
	})}
}

func storeRange(r *Range) storedRange {
	return storedRange{
		Frame: storedFrame(r.Frame), Radius: r.Radius, Offset: r.Offset, Scale: r.Scale, Floor: r.Floor, Ceiling: r.Ceiling,
		Network: storeNetwork(r.Network), Derived: storeNetwork(r.Derived), Fence: (*storedClassifier)(r.ExclusionClassifier),
	}
}

func loadRange(s storedRange) *Range {
	return &Range{
		Frame: geometry.Frame(s.Frame), Radius: s.Radius, Offset: s.Offset, Scale: s.Scale, Floor: s.Floor, Ceiling: s.Ceiling,
		Network: loadNetwork(s.Network), Derived: loadNetwork(s.Derived), ExclusionClassifier: (*svm.Classifier)(s.Fence),
	}
}

func storeNetwork(n *nn.Network) *storedNetwork {
	if n == nil {
		return nil
	}
	return &storedNetwork{
		Task: string(n.Task), Sizes: n.Sizes, Activations: each(n.Activations, func(a nn.Activation) string { return string(a) }),
		Weights: n.Weights, Sigma: n.Sigma, Spread: n.Spread, ErrorScale: n.ErrorScale,
		Inputs: storedWhitening(n.Inputs), Outputs: storedWhitening(n.Outputs), Alpha: n.Alpha, SpreadColumns: n.SpreadColumns,
	}
}

func loadNetwork(s *storedNetwork) *nn.Network {
	if s == nil {
		return nil
	}
	return &nn.Network{
		Task: nn.Task(s.Task), Sizes: s.Sizes, Activations: each(s.Activations, func(a string) nn.Activation { return nn.Activation(a) }),
		Weights: s.Weights, Sigma: s.Sigma, Spread: s.Spread, ErrorScale: s.ErrorScale,
		Inputs: nn.Whitening(s.Inputs), Outputs: nn.Whitening(s.Outputs), Alpha: s.Alpha, SpreadColumns: s.SpreadColumns,
	}
}

func each[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
