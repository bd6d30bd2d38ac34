package summary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/tex"
)

// LaTeX returns the constraints and the evidence as a tabular environment that
// needs no package.
func (s Summary) LaTeX() string { return s.latex(s.Rows()) }

// FullLaTeX is LaTeX with every element of the long vectors.
func (s Summary) FullLaTeX() string { return s.latex(s.allRows(), "") }

func (s Summary) latex(rows []Row, abridged string) string {
	var out strings.Builder
	if s.Posterior == Emulated {
		out.WriteString("% The posterior is emulated.\n")
	}
	if abridged != "" {
		fmt.Fprintf(&out, "%% %s nestling export --format latex writes them all.\n", printable(abridged))
	}
	out.WriteString("\\begin{tabular}{lcccc}\n\\hline\n" +
		`Parameter & Mean $\pm$ s.d. & 68\% limits & 95\% limits & Best fit \\` + "\n\\hline\n")
	for j, p := range rows {
		if j > 0 && (p.Derived != rows[j-1].Derived || p.Rank != "" && rows[j-1].Rank == "") {
			out.WriteString("\\hline\n")
		}
		label, ok := tex.Parse(tex.Label(p.Name, p.Latex)).LaTeX()
		if !ok {
			// Plain LaTeX has no glyphs for this script.
			fmt.Fprintf(&out, "%% %s\n", printable(p.Name))
			label = tex.Numbered(slices.IndexFunc(s.Parameters, func(q Parameter) bool { return q.Name == p.Name }))
		}
		if p.Rank != "" {
			label += `\ \mbox{(` + p.Rank + `)}`
		}
		fmt.Fprintf(&out, "$%s$ & $%s$ & $%s$ & $%s$ & $%s$ \\\\\n", label, texWithError(p.Mean, p.SD),
			p.texInterval(p.Interval68), p.texInterval(p.Interval95), texNumber(p.end(p.BestFit)))
	}
	evidence := texWithError(s.LogEvidence, s.LogEvidenceError)
	if s.LogEvidence.finite() && !s.LogEvidenceError.finite() {
		evidence = `\mbox{` + s.Quoted() + `}`
	}
	fmt.Fprintf(&out, "\\hline\n$\\ln Z$ & $%s$ & & & \\\\\n\\hline\n\\end{tabular}\n", evidence)
	return out.String()
}

// Constraint returns, in LaTeX, what follows the parameter's symbol in a
// one-line statement of its posterior, such as "= 0.30 \pm 0.01".
func (p Parameter) Constraint() string {
	lower, upper := p.Median-p.Interval68.Lower, p.Interval68.Upper-p.Median
	switch {
	case p.Interval68.Kind == posterior.Unconstrained:
		return `\ \mathrm{unconstrained}`
	case p.Interval68.Kind != posterior.TwoSided && p.Interval68.Kind == p.Interval95.Kind:
		return p.texInterval(p.Interval95) + `\ (95\%)`
	case p.Interval68.Kind != posterior.TwoSided:
		return p.texInterval(p.Interval68) + `\ (68\%)`
	case math.Abs(float64(upper-lower)) <= 0.2*float64(upper+lower) && p.SD < 0.7*(upper+lower):
		return "= " + texWithError(p.Mean, p.SD)
	}
	return "= " + p.texInterval(p.Interval68)
}

// texNumber converts a number from its form in the text summary.
func texNumber(text string) string {
	if text == "n/a" {
		return `\mathrm{n/a}`
	}
	mantissa, digits, found := strings.Cut(text, "e")
	if !found {
		return text
	}
	exponent, _ := strconv.Atoi(digits)
	return fmt.Sprintf(`%s \times 10^{%d}`, mantissa, exponent)
}

// texErrors fills a layout with a value and its errors, and writes their shared
// power of ten once.
func (r rounding) texErrors(layout string, value Number, errors ...Number) string {
	plain := rounding{place: r.place - r.exponent}
	parts := []any{plain.value(r.scaled(value))}
	for _, e := range errors {
		parts = append(parts, texNumber(plain.spread(r.scaled(e))))
	}
	if r.exponent != 0 {
		layout = fmt.Sprintf(`(%s) \times 10^{%d}`, layout, r.exponent)
	}
	return fmt.Sprintf(layout, parts...)
}

func texWithError(value, spread Number) string {
	r := newRounding(value, spread)
	if r.exact {
		return texNumber(r.value(value))
	}
	return r.texErrors(`%s \pm %s`, value, spread)
}

func (p Parameter) texInterval(i Interval) string {
	r := p.quantileRounding()
	switch {
	case i.Kind == posterior.Unconstrained:
		return `\mathrm{unconstrained}`
	case i.Kind == posterior.UpperLimit:
		return p.relation("< ", `\leq `) + texNumber(p.end(i.Upper))
	case i.Kind == posterior.LowerLimit:
		return p.relation("> ", `\geq `) + texNumber(p.end(i.Lower))
	case r.exact || i.Lower == i.Upper:
		return texNumber(r.value(p.Median))
	}
	return r.texErrors(`%s^{+%s}_{-%s}`, p.Median, i.Upper-p.Median, p.Median-i.Lower)
}
