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
	// Parents are the arguments that name other parameters. It is nil if there are none.
	Parents map[string]string
	// Lists are the arguments that are lists of numbers.
	Lists map[string][]float64
}

// Uniform is the flat prior between two values.
func Uniform(lower, upper float64) *Distribution {
	return &Distribution{Name: "uniform", Arguments: map[string]float64{"min": lower, "max": upper}}
}

// Normal is the Gaussian prior.
func Normal(mean, sd float64) *Distribution {
	return &Distribution{Name: "norm", Arguments: map[string]float64{"loc": mean, "scale": sd}}
}

// DistributionNames lists the distributions in alphabetical order.
func DistributionNames() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(families)), maps.Keys(jointFamilies))))
}

// ArgumentNames lists the arguments that a distribution takes. It is nil for
// an unknown distribution.
func ArgumentNames(distribution string) []string {
	family, _ := familyOf(distribution)
	return slices.Clone(family.takes)
}

// TakesList reports whether an argument of a distribution is a list of numbers.
func TakesList(distribution, argument string) bool {
	family, _ := familyOf(distribution)
	return slices.Contains(family.lists, argument)
}

// Validate says what is wrong with the distribution's name or arguments. If it has
// parents, only NewSpace can check their values.
func (d *Distribution) Validate() (err error) {
	if d.Parents != nil {
		_, err = d.family()
	} else {
		_, err = d.law()
	}
	return err
}

// fields has the arguments of every kind.
func (d *Distribution) fields() map[string]any {
	fields := map[string]any{}
	for name, value := range d.Arguments {
		fields[name] = value
	}
	for name, parent := range d.Parents {
		fields[name] = parent
	}
	for name, list := range d.Lists {
		fields[name] = list
	}
	return fields
}

// String gives the distribution as a call, such as "norm(loc=100, scale=5)".
func (d *Distribution) String() string {
	var given []string
	fields := d.fields()
	for _, name := range ArgumentNames(d.Name) {
		if list := d.Lists[name]; len(list) > 6 {
			given = append(given, fmt.Sprintf("%s=[%v … %v]", name, list[0], list[len(list)-1]))
		} else if value, ok := fields[name]; ok {
			given = append(given, fmt.Sprintf("%s=%v", name, value))
		}
	}
	return d.Name + "(" + strings.Join(given, ", ") + ")"
}

// MarshalJSON writes the arguments beside the name.
func (d Distribution) MarshalJSON() ([]byte, error) {
	fields := d.fields()
	fields["dist"] = d.Name
	return json.Marshal(fields)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (d *Distribution) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*d = Distribution{Arguments: map[string]float64{}}
	for name, field := range fields {
		var err error
		switch {
		case name == "dist":
			err = json.Unmarshal(field, &d.Name)
		case field[0] == '"':
			err = decodeInto(&d.Parents, name, field)
		case field[0] == '[':
			err = decodeInto(&d.Lists, name, field)
		default:
			err = decodeInto(&d.Arguments, name, field)
		}
		if err != nil || string(field) == "null" {
			return fmt.Errorf("prior: %q has the wrong type", name)
		}
	}
	return nil
}

func decodeInto[T any](values *map[string]T, name string, field []byte) error {
	var value T
	err := json.Unmarshal(field, &value)
	if *values == nil {
		*values = map[string]T{}
	}
	(*values)[name] = value
	return err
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

// shape is a distribution before it is shifted and scaled.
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

// family checks the arguments' names and types, and gives a family that has taken in the lists.
func (d *Distribution) family() (f family, err error) {
	f, ok := familyOf(d.Name)
	if !ok {
		return f, fmt.Errorf("unknown dist %q; use one of %s", d.Name, strings.Join(DistributionNames(), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(d.fields())) {
		list, isList := d.Lists[name]
		switch value := d.Arguments[name]; {
		case !slices.Contains(f.takes, name):
			return f, fmt.Errorf("%s takes %s, not %q", d.Name, strings.Join(f.takes, ", "), name)
		case isList != slices.Contains(f.lists, name):
			return f, badArgument(name, "has the wrong type")
		case slices.ContainsFunc(list, func(x float64) bool { return !finite(x) }):
			return f, badArgument(name, "must hold finite numbers")
		case !finite(value):
			return f, badArgument(name, "is %v, but must be finite: an unbounded flat prior has no evidence; "+
				"give a finite range, or a dist such as norm", value)
		}
	}
	if f.withLists != nil {
		f.build, err = f.withLists(d.Lists)
	}
	return f, err
}

// law is that of a distribution with no parents.
func (d *Distribution) law() (law, error) {
	if d.Parents != nil {
		return law{}, fmt.Errorf("%v must have numbers for arguments", d)
	}
	family, err := d.family()
	if err != nil {
		return law{}, err
	}
	return d.checked(family, d.Arguments)
}

// checked builds a law from values of all the arguments, or says what is wrong with them.
func (d *Distribution) checked(family family, given arguments) (law, error) {
	if err := firstError(given.positive("scale"), given.ordered("min", "max")); err != nil {
		return law{}, err
	}
	l, err := family.build(given)
	if err != nil || l.mapped() {
		return l, err
	}
	l.holdDraws(family.singular)
	if !finite(l.loc) || !finite(l.scale) || !(l.quantile(0) < l.quantile(1)) {
		return law{}, fmt.Errorf("%v is too narrow or too wide for double precision; fix the parameter, or change its units", d)
	}
	return l, nil
}

func (l *law) holdDraws(singular bool) {
	l.least, l.greatest = anyNumber.hold(l.lower), anyNumber.hold(l.upper)
	if singular {
		l.least, l.greatest = math.Nextafter(l.least, l.upper), math.Nextafter(l.greatest, l.lower)
		l.least, l.greatest = anyNumber.hold(l.least), anyNumber.hold(l.greatest)
	}
}

// offFaces keeps a coordinate off the faces of the cube, which would stand for infinities.
func offFaces(u float64) float64 { return min(max(u, 1e-300), 1-0x1p-53) }

func (l *law) quantile(u float64) float64 {
	return min(max(l.loc+l.scale*l.shape.quantile(offFaces(u)), l.least), l.greatest)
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
