// Package compare weighs models against one another: by their runs' evidences,
// or from one run by the Savage-Dickey ratio.
package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
)

// Comparison is what nestling compare prints. docs/compare.md explains each field.
type Comparison struct {
	Models   []Model  `json:"models"`
	Warnings []string `json:"warnings"`
}

// Model is one model, weighed against the first.
type Model struct {
	Name string `json:"name"`
	summary.Evidence
	Prior               *summary.Prior `json:"prior,omitempty"`
	LogBayesFactor      float64        `json:"log_bayes_factor"`
	LogBayesFactorError float64        `json:"log_bayes_factor_error"`
	Jeffreys            string         `json:"jeffreys,omitempty"`
	PriorProbability    float64        `json:"prior_probability"`
	Probability         float64        `json:"probability"`
	ProbabilityError    float64        `json:"probability_error"`
}

// Runs compares independent runs. The prior odds are even if they are nil.
func Runs(names []string, runs []summary.Summary, priorOdds []float64) (Comparison, error) {
	c := Comparison{Warnings: []string{}}
	errors := make([]float64, len(runs))
	for k, run := range runs {
		if err := c.add(names[k], run); err != nil {
			return c, err
		}
		errors[k] = float64(run.LogEvidenceError)
		if k > 0 {
			c.Models[k].LogBayesFactor = float64(run.LogEvidence - runs[0].LogEvidence)
			c.Models[k].LogBayesFactorError = math.Hypot(errors[k], errors[0])
		}
	}
	return c, c.weigh(errors, priorOdds)
}

func (c *Comparison) add(name string, run summary.Summary) error {
	if !posterior.Finite(float64(run.LogEvidence)) {
		return fmt.Errorf("%s has no evidence yet; let the run go on, and try again", name)
	}
	if !posterior.Finite(float64(run.LogEvidenceError)) {
		return fmt.Errorf("%s is %s, and its ln Z is too rough to have an error; let the run go on, or see what nestling show says", name, run.Status)
	}
	c.Models = append(c.Models, Model{Name: name, Evidence: run.Evidence, Prior: run.Prior})
	if run.Status != "converged" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s is %s, so it may be further off than its error says; nestling show says why", name, run.Status))
	}
	if run.Posterior == summary.Emulated {
		c.Warnings = append(c.Warnings, name+" is emulated: its evidence and its samples rest on an emulator of the likelihood")
	}
	return nil
}

// weigh fills in the probabilities, given the independent error of each model.
func (c *Comparison) weigh(errors, priorOdds []float64) error {
	if priorOdds != nil && len(priorOdds) != len(c.Models) {
		return fmt.Errorf("there are %d prior odds for %d models; give one for each, in their order, as in 1:3", len(priorOdds), len(c.Models))
	}
	logPriors, logPosteriors := make([]float64, len(c.Models)), make([]float64, len(c.Models))
	for k, m := range c.Models {
		if priorOdds != nil {
			logPriors[k] = math.Log(priorOdds[k])
			if !posterior.Finite(logPriors[k]) {
				return fmt.Errorf("prior odds must be finite and above 0, not %v", priorOdds[k])
			}
		}
		logPosteriors[k] = logPriors[k] + m.LogBayesFactor
	}
	logPriorSum, logSum := logspace.Sum(logPriors), logspace.Sum(logPosteriors)
	for k := range c.Models {
		m := &c.Models[k]
		m.PriorProbability, m.Probability = math.Exp(logPriors[k]-logPriorSum), math.Exp(logPosteriors[k]-logSum)
		for j, sd := range errors {
			slope := -math.Exp(logPosteriors[j] - logSum)
			if j == k {
				slope++
			}
			m.ProbabilityError = math.Hypot(m.ProbabilityError, m.Probability*slope*sd)
		}
		if k > 0 {
			m.Jeffreys = jeffreys(m.LogBayesFactor, m.LogBayesFactorError)
		}
	}
	return nil
}

// jeffreys reads a Bayes factor on the scale that cosmologists use. It names both
// grades if the error reaches from one into another.
func jeffreys(logFactor, sd float64) string {
	grade := func(x float64) string {
		side := " for"
		if x < 0 {
			side = " against"
		}
		switch size := math.Abs(x); {
		case size < 1:
			return "inconclusive"
		case size < 2.5:
			return "weak" + side
		case size < 5:
			return "moderate" + side
		}
		return "strong" + side
	}
	low, high := grade(logFactor-sd), grade(logFactor+sd)
	if low == high {
		return low
	}
	return low + " to " + high
}

// Text is the comparison as a table.
func (c Comparison) Text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Model\tln Z\tln B\tPrior\tProbability\tJeffreys scale")
	for k, m := range c.Models {
		factor, reading := withError(m.LogBayesFactor, m.LogBayesFactorError), m.Jeffreys
		if k == 0 {
			factor, reading = "0", "(reference)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.3g\t%s\t%s\n", m.Name, withError(float64(m.LogEvidence), float64(m.LogEvidenceError)),
			factor, m.PriorProbability, withError(m.Probability, m.ProbabilityError), reading)
	}
	_ = table.Flush() // A Builder cannot fail.
	text.WriteString("\nB is a model's evidence over that of the first.\n")
	if slices.ContainsFunc(c.Models, func(m Model) bool { return m.Prior != nil }) {
		for _, m := range c.Models {
			prior := "has no constraints; any -inf of its likelihood is not renormalized"
			if m.Prior != nil {
				prior = "is " + m.Prior.String()
			}
			fmt.Fprintf(&text, "The prior of %s %s.\n", m.Name, prior)
		}
	}
	for _, warning := range c.Warnings {
		text.WriteString("Warning: " + warning + ".\n")
	}
	return text.String()
}

func withError(value, sd float64) string {
	return summary.WithError(summary.Number(value), summary.Number(sd))
}
