package prior

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// MaxConstraintBytes limits the text of all of a run's constraints together.
const MaxConstraintBytes = 4000

const (
	// Measuring the allowed fraction takes at most mostDraws, and mostWork draws
	// times bytes of text.
	mostDraws, mostWork = 30_000_000, 2_000_000_000
	fewestHits          = 100
	bytesPerAncestor    = 10 // What a parameter counts for that is drawn but not named.
)

var (
	functions = map[string]any{
		"abs": math.Abs, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "min": math.Min, "max": math.Max, "pi": math.Pi,
	}
	operators = []string{"+", "-", "*", "/", "**", "^", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "&&", "||", "!"}
)

// Constraints cut a prior down to where some inequalities hold. They are not safe
// for concurrent use.
type Constraints struct {
	space    *Space
	programs []*vm.Program
	names    map[string]any
	axes     []int // The sampled parameters that they name.
	sampled  []string
	blocks   []block // Those that the named parameters need.
	values   []float64
	drawn    []int // The axes of those blocks.
	bytes    int
	machine  vm.VM
}

// NewConstraints compiles expressions in the sampled and fixed parameters.
func NewConstraints(space *Space, texts []string) (*Constraints, error) {
	c := &Constraints{space: space, names: maps.Clone(functions), sampled: space.SampledNames()}
	for _, p := range space.Parameters(Sampled, Fixed) {
		c.names[p.Name] = 0.0
		if p.Value != nil {
			c.names[p.Name] = *p.Value
		}
	}
	for _, text := range texts {
		c.bytes += len(text)
		if c.bytes > MaxConstraintBytes {
			return nil, fmt.Errorf("the constraints are longer than %d bytes in all; move some into the likelihood", MaxConstraintBytes)
		}
		if err := c.add(text); err != nil {
			if located, ok := errors.AsType[*file.Error](err); ok {
				err = fmt.Errorf("%s; write an inequality such as w0 - wa <= 1e-3 or not (x < 1), in quotes if it has a comma", located.Message)
			}
			return nil, fmt.Errorf("the constraint %.80q: %w", text, err)
		}
	}
	c.findBlocks()
	return c, nil
}

func (c *Constraints) findBlocks() {
	needed := make([]bool, len(c.sampled))
	for _, j := range c.axes {
		needed[j] = true
	}
	c.space.addAncestors(needed)
	c.values, c.drawn = make([]float64, len(needed)), slices.Clone(c.axes)
	for _, b := range c.space.blocks {
		if !needed[b.axes().first] {
			continue
		}
		c.blocks = append(c.blocks, b)
		for j := b.axes().first; j < b.axes().end; j++ {
			if !slices.Contains(c.axes, j) {
				c.drawn = append(c.drawn, j)
			}
		}
	}
}

func (c *Constraints) add(text string) error {
	tree, err := parser.Parse(text)
	if err != nil {
		return err
	}
	ast.Find(tree.Node, func(node ast.Node) bool {
		if err == nil {
			err = c.admit(node)
		}
		return false
	})
	if err != nil {
		return err
	}
	program, err := expr.Compile(text, expr.Env(c.names), expr.DisableAllBuiltins())
	if err == nil && program.Node().Type().Kind() != reflect.Bool {
		return errors.New("it compares nothing; write an inequality such as w0 + wa < 0")
	}
	c.programs = append(c.programs, program)
	return err
}

// admit keeps to arithmetic, whose time is bounded by its length.
func (c *Constraints) admit(node ast.Node) error {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return c.refer(node.Value)
	case *ast.BuiltinNode:
		return c.refer(node.Name)
	case *ast.BinaryNode:
		if slices.Contains(operators, node.Operator) {
			return nil
		}
	case *ast.IntegerNode, *ast.FloatNode, *ast.UnaryNode, *ast.CallNode:
		return nil
	}
	return fmt.Errorf("it may hold only numbers, parameters, functions and the operators %s", strings.Join(operators, " "))
}

func (c *Constraints) refer(name string) error {
	axis := slices.Index(c.sampled, name)
	switch {
	case slices.Contains(c.space.DerivedNames(), name):
		return fmt.Errorf("%s is known only after a call; return -inf from the likelihood instead", name)
	case c.space.Expand(name)[0] != name:
		return fmt.Errorf("%s is a vector; name an element, such as %s", name, ElementName(name, 0))
	case c.names[name] == nil:
		return fmt.Errorf("%q is no parameter, and none of %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	case axis >= 0 && !slices.Contains(c.axes, axis):
		c.axes = append(c.axes, axis)
	}
	return nil
}

// Allow reports whether every constraint holds at a point of the unit cube. A
// comparison with NaN does not hold.
func (c *Constraints) Allow(unitCube []float64) bool {
	for _, b := range c.blocks {
		b.fill(c.values, unitCube)
	}
	return c.AllowValues(c.values)
}

// AllowValues is Allow for the sampled parameters' own values.
func (c *Constraints) AllowValues(sampled []float64) bool {
	for _, j := range c.axes {
		c.names[c.sampled[j]] = sampled[j]
	}
	for _, program := range c.programs {
		if holds, err := c.machine.Run(program, c.names); err != nil || holds != true {
			return false
		}
	}
	return true
}

// Fraction is the share of a prior that its constraints allow.
type Fraction struct {
	Value float64 `json:"value"`
	Error float64 `json:"error"`
}

// Fraction aims at a relative error. It counts seeded draws, so the same prior
// always gives the same figure.
func (c *Constraints) Fraction(ctx context.Context, precision float64) (Fraction, error) {
	random, point := rand.New(rand.NewPCG(1, 1)), make([]float64, len(c.sampled))
	var draws, hits float64
	work := c.bytes + 1 + bytesPerAncestor*(len(c.drawn)-len(c.axes))
	for draws < float64(min(mostDraws, mostWork/work)) && !(hits > 0 && 1/hits-1/draws < precision*precision) {
		for i := range 100_000 {
			if i%100 == 0 && ctx.Err() != nil { // A draw may take many slow quantiles.
				return Fraction{}, ctx.Err()
			}
			for _, j := range c.drawn {
				point[j] = random.Float64()
			}
			draws++
			if c.Allow(point) {
				hits++
			}
		}
	}
	if hits < fewestHits {
		return Fraction{}, fmt.Errorf("the constraints allow only %.0f of %.0f draws from the priors, too few to renormalize them; "+
			"correct the constraints, narrow the priors, or sample parameters that meet them by construction", hits, draws)
	}
	return Fraction{hits / draws, math.Sqrt(hits*(1-hits/draws)) / draws}, nil
}
