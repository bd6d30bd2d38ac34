// Package summary reduces a result to the figures that people quote, and writes
// them as JSON, as text and as a LaTeX table.
package summary

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/nestling/nestling/report/posterior"
)

// Summary is the content of result.json. docs/results.md explains each field.
type Summary struct {
	Name          string `json:"name,omitempty"`
	Status        string `json:"status"`
	Method        string `json:"method"`
	Seed          uint64 `json:"seed"`
	Calls         int    `json:"calls"`
	FailedCalls   int    `json:"failed_calls"`
	RepeatedCalls int    `json:"repeated_calls"`
	SlowCalls     int    `json:"slow_calls,omitempty"`

	Evidence
	ESS             Number `json:"ess"`
	Posterior       string `json:"posterior"`
	InformationGain Number `json:"information_gain"`
	MaxLogLike      Number `json:"max_log_likelihood"`
	Prior           *Prior `json:"prior,omitempty"`

	Stages       []Stage             `json:"stages"`
	Parameters   []Parameter         `json:"parameters"`
	Modes        []Mode              `json:"modes"`
	Separating   []string            `json:"separating_parameters,omitempty"`
	Estimates    map[string]Estimate `json:"estimates"`
	Nested       *Nested             `json:"nested_sampling"`
	Chains       *Chains             `json:"chains,omitempty"`
	Verification *Verification       `json:"verification"`
	Search       *Search             `json:"search,omitempty"`
	Exchangeable [][][]string        `json:"exchangeable,omitempty"`

	Warnings     []string        `json:"warnings"`
	Failures     []FailedCall    `json:"failures"`
	FailureKinds []FailureKind   `json:"failure_kinds"`
	Version      string          `json:"version"`
	Config       json.RawMessage `json:"config"`
}

// Emulated is the Posterior of samples that an emulator weighted.
const Emulated = "emulated"

// Evidence is a log-evidence with its standard error, which is NaN while too little is known to give one.
type Evidence struct {
	LogEvidence      Number `json:"log_evidence"`
	LogEvidenceError Number `json:"log_evidence_error"`
}

// Quoted rounds to the error, or says that there is none.
func (e Evidence) Quoted() string {
	if e.LogEvidence.finite() && !e.LogEvidenceError.finite() {
		return rounding{place: -1}.value(e.LogEvidence) + " (error unknown)"
	}
	return WithError(e.LogEvidence, e.LogEvidenceError)
}

// Stage is a way of exploring, or verification.
type Stage struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
	// Left says why it was given up, and is empty if it did its work.
	Left string `json:"left,omitempty"`
}

// Prior describes the constraints on a prior, which has been renormalized for them.
type Prior struct {
	Constraints          []string `json:"constraints"`
	AllowedFraction      float64  `json:"allowed_fraction"`
	AllowedFractionError float64  `json:"allowed_fraction_error"`
}

func (p *Prior) String() string {
	return fmt.Sprintf("renormalized for %s (allowed fraction %s)",
		strings.Join(p.Constraints, ", "), WithError(Number(p.AllowedFraction), Number(p.AllowedFractionError)))
}

// Parameter is the marginal posterior of a sampled or derived parameter.
type Parameter struct {
	Name     string `json:"name"`
	Latex    string `json:"latex,omitempty"`
	Derived  bool   `json:"derived,omitempty"`
	Periodic bool   `json:"periodic,omitempty"`
	Period   Number `json:"period,omitempty"`
	Integer  bool   `json:"integer,omitempty"`

	Mean       Number   `json:"mean"`
	MeanError  Number   `json:"mean_error"`
	SD         Number   `json:"sd"`
	SDError    Number   `json:"sd_error"`
	Median     Number   `json:"median"`
	Interval68 Interval `json:"interval_68"`
	Interval95 Interval `json:"interval_95"`
	BestFit    Number   `json:"best_fit"`

	// Probabilities is set for an integer that takes few values.
	Probabilities []Probability `json:"probabilities,omitempty"`
	// Undefined is the share of the posterior where the value is not finite.
	Undefined Number `json:"undefined_fraction,omitempty"`
}

// Interval is a credible interval.
type Interval struct {
	Kind  posterior.Kind `json:"kind"`
	Lower Number         `json:"lower"`
	Upper Number         `json:"upper"`
}

// Probability is the posterior mass of one value of an integer.
type Probability struct {
	Value       Number `json:"value"`
	Probability Number `json:"probability"`
}

// Mode is an isolated region of the posterior.
type Mode struct {
	Evidence
	Probability Number      `json:"probability"`
	ESS         Number      `json:"ess"`
	MaxLogLike  Number      `json:"max_log_likelihood"`
	Parameters  []Parameter `json:"parameters"`
}

// Estimate is a method's own log-evidence.
type Estimate struct {
	Evidence
	Caveat string `json:"caveat,omitempty"`
}

// Nested describes the exploration by nested sampling.
type Nested struct {
	LivePoints int    `json:"live_points"`
	DeadPoints int    `json:"dead_points"`
	RankPValue Number `json:"rank_p_value"`
}

// Search says how thorough the search for modes was.
type Search struct {
	Depth        float64 `json:"depth"`
	Climbs       int     `json:"climbs"`
	QuietDraws   int     `json:"quiet_draws"`
	UnseenShare  float64 `json:"unseen_share"`
	MeasuredCost float64 `json:"measured_cost,omitempty"` // In seconds.
}

// Chains describes the Markov chains of Metropolis.
type Chains struct {
	Count     int    `json:"count"`
	Steps     int    `json:"steps"`
	RMinusOne Number `json:"r_minus_1"`
	ESS       Number `json:"ess"`
}

// Verification describes the fresh draws behind the headline.
type Verification struct {
	Calls   int    `json:"calls"`
	Draws   int    `json:"draws"`
	Rounds  int    `json:"rounds"`
	ParetoK Number `json:"pareto_k"`
	// Divergence is that of an emulated posterior from the true one, in nats.
	Divergence Number `json:"divergence"`
}

// FailedCall is a point at which the likelihood gave no value.
type FailedCall struct {
	Number  int      `json:"number"`
	Message string   `json:"message"`
	Point   []Number `json:"point"` // The sampled parameters, in order.
}

// Number is a float64 that JSON can always hold: NaN and the infinities are
// written as null, which reads back as NaN.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.finite() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number(math.NaN())
	return json.Unmarshal(data, (*float64)(n))
}

func (n Number) finite() bool { return posterior.Finite(float64(n)) }

// WriteJSON writes the summary as result.json holds it.
func (s Summary) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}
