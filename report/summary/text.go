package summary

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/nestling/nestling/report/posterior"
)

// Text returns the summary for a terminal, each number rounded to its error.
func (s Summary) Text() string { return s.text(parameterTable(s.Rows()), s.modeTable(false)) }

// FullText is Text with every mode, and every element of the long vectors.
func (s Summary) FullText() string { return s.text(parameterTable(s.allRows(), ""), s.modeTable(true)) }

func (s Summary) text(parameters, modes string) string {
	sections := []string{s.headline(), parameters, modes, s.stageTable(), s.checks(), s.search(), s.failures(), s.warnings()}
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

func (s Summary) headline() string {
	calls := strconv.Itoa(s.Calls)
	if s.SlowCalls > 0 {
		calls += fmt.Sprintf(", of which %d were slow", s.SlowCalls)
	}
	if s.FailedCalls > 0 {
		calls += fmt.Sprintf(", of which %d failed", s.FailedCalls)
	}
	if s.RepeatedCalls > 0 {
		calls += fmt.Sprintf(" (and %d repeated)", s.RepeatedCalls)
	}
	rows := [][]string{{"Status", fmt.Sprintf("%s (method %s, seed %d)", s.Status, s.Method, s.Seed)}}
	if !s.LogEvidence.finite() {
		return table(append(rows, []string{"ln Z", "no estimate yet"}, []string{"Likelihood calls", calls}))
	}
	if s.Prior != nil {
		rows = append(rows, []string{"Prior", s.Prior.String()})
	}
	for _, group := range s.Exchangeable {
		var components []string
		for _, names := range group {
			components = append(components, "("+strings.Join(names, ", ")+")")
		}
		if n := len(components); n > posterior.LongestListed {
			components = []string{components[0], components[1], "...", components[n-1] + fmt.Sprintf(", %d in all", n)}
		}
		rows = append(rows, []string{"Exchangeable", strings.Join(components, " ") + ": shown in one order; ln Z counts all orders"})
	}
	if s.Posterior == Emulated {
		rows = append(rows, []string{"Posterior", Emulated})
	}
	return table(append(rows,
		[]string{"ln Z", s.Quoted()},
		[]string{"Information gain", rounding{place: -2}.value(s.InformationGain) + " nats"},
		[]string{"Highest ln L", rounding{place: -2}.value(s.MaxLogLike)},
		[]string{"Effective samples", rounding{}.value(s.ESS)},
		[]string{"Likelihood calls", calls},
	))
}

func parameterTable(parameters []Row, abridged string) string {
	if len(parameters) == 0 {
		return ""
	}
	rows := [][]string{{"Parameter", "Mean ± sd", "Median", "68%", "95%", "Best fit"}}
	for _, p := range parameters {
		row := []string{p.Name, WithError(p.Mean, p.SD), p.end(p.Median),
			p.interval(p.Interval68), p.interval(p.Interval95), p.end(p.BestFit)}
		var remarks []string
		if p.Rank != "" {
			remarks = append(remarks, p.Rank)
		}
		switch {
		case p.Derived:
			remarks = append(remarks, "derived")
		case p.Periodic:
			remarks = append(remarks, "periodic")
		}
		if remarks != nil {
			row = append(row, strings.Join(remarks, ", "))
		}
		rows = append(rows, row)
	}
	if abridged == "" {
		return table(rows)
	}
	return table(rows) + printable(abridged) + " nestling show --all lists them all, and vectors.png plots them.\n"
}

func (s Summary) stageTable() string {
	if len(s.Stages) == 0 {
		return ""
	}
	rows := [][]string{{"Stage", "Calls"}}
	for _, stage := range s.Stages {
		row := []string{stage.Name, strconv.Itoa(stage.Calls)}
		if stage.Left != "" {
			row = append(row, "left: "+stage.Left)
		}
		rows = append(rows, row)
	}
	return table(rows)
}

func percent(share Number) string {
	if share < 0.001 {
		return "<0.1%"
	}
	return rounding{place: -1}.value(100*share) + "%"
}

func (s Summary) checks() string {
	var rows [][]string
	switch v := s.Verification; {
	case v == nil:
	case s.Posterior == Emulated && v.Divergence.finite():
		rows = append(rows, []string{"Emulator check", fmt.Sprintf("%d fresh calls; divergence from the true posterior %.2g nats",
			v.Calls, v.Divergence)})
	case v.Rounds == 0:
		rows = append(rows, []string{"Reweighted", fmt.Sprintf("%d draws of the earlier run; Pareto k = %s", v.Draws, rounding{place: -2}.value(v.ParetoK))})
	default:
		rows = append(rows, []string{"Verification", fmt.Sprintf("%d fresh draws (any outside the prior cost no call); Pareto k = %s",
			v.Draws, rounding{place: -2}.value(v.ParetoK))})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Estimates)) {
		estimate := s.Estimates[name]
		text := estimate.Quoted()
		if estimate.Caveat != "" {
			text += " (" + estimate.Caveat + ")"
		}
		if name == Emulated {
			name = "emulator"
		}
		rows = append(rows, []string{"ln Z by " + name, text})
	}
	if c := s.Chains; c != nil {
		rows = append(rows, []string{"Chains", fmt.Sprintf("%d of %d steps; R-1 = %.2g; ESS %.0f", c.Count, c.Steps, c.RMinusOne, c.ESS)})
	}
	if n := s.Nested; n != nil && n.RankPValue.finite() {
		rows = append(rows, []string{"Rank test", fmt.Sprintf("p = %.2g, starting with %d live points", n.RankPValue, n.LivePoints)})
	}
	return table(rows)
}

// search says what the search for modes may have missed, and how to look harder.
func (s Summary) search() string {
	search := s.Search
	if search == nil {
		return ""
	}
	depth := fmt.Sprintf("depth %g", search.Depth)
	if search.MeasuredCost > 0 {
		depth += fmt.Sprintf(", for calls of about %v", time.Duration(math.Round(search.MeasuredCost*1e9)))
	}
	if search.QuietDraws == 0 {
		return fmt.Sprintf("Search (%s): %d climbs, and no further draws. A narrow mode may have been missed; search: %g would look harder.\n", depth, search.Climbs,
			min(max(10*search.Depth, 1), 1000))
	}
	return fmt.Sprintf("Search (%s): %d climbs, and the last %d draws led to no new mode.\nA mode whose basin is under "+
		"%s of the prior may have been missed; search: %g would look harder.\n", depth, search.Climbs, search.QuietDraws,
		fmt.Sprintf("1/%.0f", 1/search.UnseenShare), min(10*search.Depth, 1000))
}

func (s Summary) warnings() string {
	var text strings.Builder
	for _, warning := range s.Warnings {
		text.WriteString("Warning: " + strings.Join(splitLines(warning), "\n    ") + "\n")
	}
	return text.String()
}

func splitLines(text string) []string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimRight(line, "\r"))
	}
	return lines
}

// printable replaces the characters that a terminal would take as commands.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

const columnGap = 2

// table aligns cells by their width on screen, which text/tabwriter gets wrong
// for wide and combining characters.
func table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for j := range row {
			if j == len(widths) {
				widths = append(widths, 0)
			}
			row[j] = printable(row[j])
			widths[j] = max(widths[j], uniseg.StringWidth(row[j]))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		last := len(row) - 1
		for j, cell := range row[:last] {
			text.WriteString(cell + strings.Repeat(" ", widths[j]-uniseg.StringWidth(cell)+columnGap))
		}
		text.WriteString(row[last] + "\n")
	}
	return text.String()
}
