package prior

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// The joint priors. Each element has its own part of the arguments: a number from
// each list, and the row of cov up to the diagonal.
const (
	Dirichlet          = "dirichlet"
	MultivariateNormal = "multivariate_normal"
)

// jointFamilies build only a law with an element's range. Blocks do the rest.
var jointFamilies = map[string]family{
	Dirichlet: {takes: []string{"alpha"}, build: func(g arguments) (law, error) {
		return law{shape: uniform{}, scale: 1, upper: 1}, g.shapeArgument("alpha")
	}},
	MultivariateNormal: {
		takes: []string{"mean", "cov", "scale"}, lists: []string{"cov"}, varies: map[string]domain{"mean": anyNumber},
		withLists: func(lists map[string][]float64) (builder, error) {
			row := lists["cov"]
			if len(row) == 0 || row[len(row)-1] <= 0 {
				return nil, badArgument("cov", "must be a matrix with variances greater than 0 on its diagonal")
			}
			return marginalNormal(row[len(row)-1]), nil
		},
	},
}

// ElementName names an element of a vector.
func ElementName(vector string, index int) string { return vector + "_" + strconv.Itoa(index) }

// Element is one element of the vector that p describes.
func (p Parameter) Element(index int) Parameter {
	p.Name, p.Vector, p.Index = ElementName(p.Name, index), p.Name, index
	if strings.ContainsAny(p.LaTeX, "_ ") {
		p.LaTeX = "{" + p.LaTeX + "}"
	}
	if p.LaTeX != "" {
		p.LaTeX += "_{" + strconv.Itoa(index) + "}"
	}
	return p
}

// Elements is a vector of so many parameters like p.
func (p Parameter) Elements(count int) []Parameter {
	elements := make([]Parameter, count)
	for i := range elements {
		elements[i] = p.Element(i)
	}
	return elements
}

// joint reports whether the parameter's prior is one with that of the rest of its vector.
func (p Parameter) joint() bool {
	return p.Prior != nil && (p.Sorted || p.simplex() || p.Prior.Name == MultivariateNormal)
}

func (p Parameter) simplex() bool { return p.Prior != nil && p.Prior.Name == Dirichlet }

func (p Parameter) validateElement() error {
	switch {
	case p.Vector == "" && p.Index != 0, p.Vector != "" && p.Name != ElementName(p.Vector, p.Index):
		return errors.New("vector and index do not match the name; to declare a vector, write shape")
	case p.Sorted && (p.Prior == nil || p.Integer() || p.Mapped() || jointFamilies[p.Prior.Name].takes != nil):
		return errors.New("sorted needs a prior of one continuous variable, such as uniform or norm; remove it")
	case p.joint() && p.Vector == "":
		return errors.New("this prior is for a vector; give its length, as in shape: 3")
	case p.joint() && p.Periodic:
		return errors.New("a sorted, dirichlet or multivariate_normal vector cannot be periodic; remove periodic")
	}
	return nil
}

// follows checks that an element comes after the one before it, and is of its kind.
func (p Parameter) follows(before Parameter) error {
	switch {
	case p.Index == 0:
	case before.Vector != p.Vector || before.Index != p.Index-1 || before.Kind() != p.Kind():
		return errors.New("the elements of a vector must be consecutive, and all sampled, fixed or derived")
	case (p.joint() || before.joint()) && (p.Sorted != before.Sorted || p.Prior.Name != before.Prior.Name || p.Quick != before.Quick):
		return errors.New("the elements of this vector must have one kind of prior")
	case p.Sorted && !reflect.DeepEqual(p.Prior, before.Prior):
		return errors.New("the elements of a sorted vector must have the same prior; give each argument one value, or order them by constraints")
	}
	return nil
}

// newBlock maps the given axes, which have these parameters and laws.
func newBlock(axes span, elements []Parameter, laws []conditional) (block, error) {
	switch p := elements[0]; {
	case p.Sorted:
		return &sorted{axes, &laws[0]}, nil
	case p.simplex():
		return newSimplex(axes, laws)
	case p.Prior.Name == MultivariateNormal:
		return newCorrelated(axes, elements, laws)
	}
	return &single{axes, &laws[0]}, nil
}

func newSimplex(axes span, laws []conditional) (block, error) {
	last := len(laws) - 1
	if last == 0 {
		return nil, errors.New("a dirichlet vector sums to 1, so its shape must be at least 2")
	}
	shares, rest := make([]beta, last), laws[last].given["alpha"]
	for k, c := range slices.Backward(laws[:last]) {
		shares[k] = newBeta(c.given["alpha"], rest)
		rest += c.given["alpha"]
	}
	if rest > MaxShape {
		return nil, fmt.Errorf("alpha sums to %v, and the limit is %v", rest, MaxShape)
	}
	return &simplex{axes, shares}, nil
}

func newCorrelated(axes span, elements []Parameter, laws []conditional) (block, error) {
	covariance := mat.NewSymDense(len(elements), nil)
	for i, p := range elements {
		row := p.Prior.Lists["cov"]
		if len(row) != i+1 {
			return nil, fmt.Errorf("cov of %s must be its row up to the diagonal, which has %d numbers", p.Name, i+1)
		}
		for j, value := range row {
			covariance.SetSym(i, j, value)
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(covariance) {
		return nil, errors.New("cov is not positive definite; check its entries, or add a little to its diagonal")
	}
	var lower mat.TriDense
	cholesky.LTo(&lower)
	b := &correlated{span: axes, laws: laws}
	for i := range elements {
		b.factor = append(b.factor, mat.Row(nil, i, &lower)[:i+1])
	}
	return b, nil
}
