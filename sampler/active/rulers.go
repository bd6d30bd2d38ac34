package active

import (
	"math"
	"slices"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/geometry"
)

// rulers takes an open axis of which nothing is known for a normal prior, or a log-normal one if it has a lower edge.
func (l *Learner) rulers() []gp.Ruler {
	rulers := make([]gp.Ruler, l.dimensions())
	copy(rulers, l.Rulers)
	for output, axis := range l.Mapped {
		rulers[axis] = l.measure(axis, output)
	}
	for j, axis := range l.Axes {
		rulers[j].Open = axis.Open()
		rulers[j].Signed = rulers[j].Signed || axis.OpenBelow && rulers[j].Table == nil
	}
	return rulers
}

// measure makes the ruler of a parameter that the worker maps, from the values that it has returned.
func (l *Learner) measure(axis, output int) gp.Ruler {
	var quantiles, values []float64
	plain := gp.Ruler{Open: l.Axes[axis].Open()}
	for _, o := range l.Observations {
		if output < len(o.Derived) {
			quantiles, values = append(quantiles, plain.Quantile(o.Point[axis])), append(values, o.Derived[output])
		}
	}
	signed := slices.ContainsFunc(values, func(value float64) bool { return value <= 0 })
	for i := 0; i < len(values) && !signed; i++ {
		values[i] = math.Log(values[i])
	}
	curve := gp.NewCurve(quantiles, values)
	if curve == nil {
		return gp.Ruler{}
	}
	table := gp.Tabulate(func(u float64) float64 { return curve.At(geometry.Probit(u)) })
	return gp.Ruler{Signed: signed && table != nil, Table: table}
}
