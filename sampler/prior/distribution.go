package prior

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Distribution is a scipy.stats distribution with its keyword arguments. As
// in Cobaya, min and max may give the ends of a bounded one. Its JSON form is
// the run file's: {"dist": "norm", "loc": 100, "scale": 5}.
type Distribution struct {
	Name string
	// Arguments are finite. A truncnorm that is open on one side has no cut there.
	Arguments map[string]float64
}

// Uniform is the flat prior between two values.
func Uniform(lower, upper float64) *Distribution {
	return &Distribution{"uniform", map[string]float64{"min": lower, "max": upper}}
}

// Normal is the Gaussian prior.
func Normal(mean, sd float64) *Distribution {
	return &Distribution{"norm", map[string]float64{"loc": mean, "scale": sd}}
}

// DistributionNames lists the distributions in alphabetical order.
func DistributionNames() []string { return slices.Sorted(maps.Keys(families)) }

// ArgumentNames lists the arguments that a distribution takes. It is nil for
// an unknown distribution.
func ArgumentNames(distribution string) []string {
	family, _ := familyOf(distribution)
	return slices.Clone(family.takes)
}

// Validate says what is wrong with the distribution's name or arguments.
func (d *Distribution) Validate() error {
	_, err := d.law()
	return err
}

// String gives the distribution as a call, such as "norm(loc=100, scale=5)".
func (d *Distribution) String() string {
	var given []string
	for _, name := range ArgumentNames(d.Name) {
		if value, ok := d.Arguments[name]; ok {
			given = append(given, fmt.Sprintf("%s=%v", name, value))
		}
	}
	return d.Name + "(" + strings.Join(given, ", ") + ")"
}

// MarshalJSON writes the arguments beside the name.
func (d Distribution) MarshalJSON() ([]byte, error) {
	fields := map[string]any{"dist": d.Name}
	for name, value := range d.Arguments {
		fields[name] = value
	}
	return json.Marshal(fields)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (d *Distribution) UnmarshalJSON(data []byte) error {
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*d = Distribution{Arguments: map[string]float64{}}
	for name, field := range fields {
		var ok bool
		if name == "dist" {
			d.Name, ok = field.(string)
		} else {
			d.Arguments[name], ok = field.(float64)
		}
		if !ok {
			return fmt.Errorf("prior: %q has the wrong type", name)
		}
	}
	return nil
}

// ArgumentError is a fault that lies in one argument of a distribution.
type ArgumentError struct {
	Argument string
	Reason   string
}

func (e *ArgumentError) Error() string { return e.Argument + " " + e.Reason }

func badArgument(name, format string, values ...any) error {
	return &ArgumentError{name, fmt.Sprintf(format, values...)}
}

// shape is a distribution before it is shifted and scaled. Implementations are
// comparable values.
type shape interface {
	quantile(u float64) float64
	cdf(z float64) float64
	logDensity(z float64) float64
}

// law is a distribution ready for use. Two spellings of one distribution give
// equal laws.
type law struct {
	shape        shape
	loc, scale   float64
	lower, upper float64
	// least and greatest are the finite values to which draws are held.
	least, greatest float64
}

func (d *Distribution) law() (law, error) {
	family, ok := familyOf(d.Name)
	if !ok {
		return law{}, fmt.Errorf("unknown dist %q; use one of %s", d.Name, strings.Join(DistributionNames(), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Arguments)) {
		if !slices.Contains(family.takes, name) {
			return law{}, fmt.Errorf("%s takes %s, not %q", d.Name, strings.Join(family.takes, ", "), name)
		}
		if value := d.Arguments[name]; !finite(value) {
			return law{}, badArgument(name, "is %v, but must be finite: an unbounded flat prior has no evidence; "+
				"give a finite range, or a dist such as norm", value)
		}
	}
	given := arguments(d.Arguments)
	if err := given.positive("scale"); err != nil {
		return law{}, err
	}
	if err := given.ordered("min", "max"); err != nil {
		return law{}, err
	}
	l, err := family.build(given)
	if err != nil || l.mapped() {
		return l, err
	}
	l.least, l.greatest = max(l.lower, -math.MaxFloat64), min(l.upper, math.MaxFloat64)
	if family.singular {
		l.least, l.greatest = math.Nextafter(l.least, l.upper), math.Nextafter(l.greatest, l.lower)
	}
	if !finite(l.loc) || !finite(l.scale) || !(l.quantile(0) < l.quantile(1)) {
		return law{}, fmt.Errorf("%v is too narrow or too wide for double precision; fix the parameter, or change its units", d)
	}
	return l, nil
}

func (l *law) quantile(u float64) float64 {
	// The faces of the cube would stand for infinities.
	u = min(max(u, 1e-300), 1-0x1p-53)
	return min(max(l.loc+l.scale*l.shape.quantile(u), l.least), l.greatest)
}

func (l *law) logDensity(x float64) float64 {
	if l.mapped() {
		return 0
	}
	if !(x >= l.lower && x <= l.upper) {
		return math.Inf(-1)
	}
	return l.shape.logDensity((x-l.loc)/l.scale) - math.Log(l.scale)
}
