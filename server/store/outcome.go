package store

import (
	"database/sql"
	"errors"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/nestling/nestling/proto/nestling/store"
	"github.com/nestling/nestling/sampler"
)

// Outcome is what a sampler had found at some moment. Unlike a snapshot it is plain
// data, which means the same to every later nestling.
type Outcome struct {
	Told    int
	Done    bool
	Failure string          // Why a sampler that is done has no result.
	Result  *sampler.Result // Without the emulator, which has a file of its own. May be nil.
}

func writeOutcome(tx *sql.Tx, encoded []byte) error {
	_, err := tx.Exec(`DELETE FROM summary; DELETE FROM result; INSERT INTO result VALUES (?, ?)`, checksum(encoded), encoded)
	return err
}

// KeepSummary stores the figures of a finished run's outcome, which take long to compute from
// many samples, until the next outcome. If it fails, readers compute them.
func (s *Store) KeepSummary(summary []byte) {
	if s.Flush() != nil || s.lock.Renew() != nil {
		return
	}
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	_ = transact(s.db, func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM summary; INSERT INTO summary VALUES (?, ?)`, checksum(summary), summary)
		return err
	})
}

// readSummary is nil if none is stored, or if it is damaged, since it can be computed again.
func readSummary(tx *sql.Tx) (summary []byte) {
	var sum int64
	if tx.QueryRow(`SELECT checksum, json FROM summary`).Scan(&sum, &summary) != nil || sum != checksum(summary) {
		return nil
	}
	return summary
}

// readOutcome is nil if none is stored.
func readOutcome(tx *sql.Tx, shape Shape) (*Outcome, error) {
	var sum int64
	var encoded []byte
	err := tx.QueryRow(`SELECT checksum, outcome FROM result`).Scan(&sum, &encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var m pb.Outcome
	if sum != checksum(encoded) || proto.Unmarshal(encoded, &m) != nil {
		return nil, errDamaged
	}
	return &Outcome{Told: int(m.Told), Done: m.Done, Failure: m.Failure, Result: decodeResult(m.Result, shape)}, nil
}

func (o *Outcome) encode() []byte {
	// With its text made valid, this message always encodes. Appending keeps an empty one from being NULL.
	encoded, _ := proto.MarshalOptions{}.MarshalAppend([]byte{},
		&pb.Outcome{Told: uint64(o.Told), Done: o.Done, Failure: valid(o.Failure), Result: encodeResult(o.Result)})
	return encoded
}

func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func encodeEstimate(e sampler.Estimate) *pb.Estimate {
	return &pb.Estimate{LogEvidence: e.LogEvidence, Error: e.Error}
}

func decodeEstimate(m *pb.Estimate) sampler.Estimate {
	return sampler.Estimate{LogEvidence: m.GetLogEvidence(), Error: m.GetError()}
}

func encodeResult(r *sampler.Result) *pb.Result {
	if r == nil {
		return nil
	}
	m := &pb.Result{Evidence: encodeEstimate(r.Evidence), Converged: r.Converged, Ess: r.ESS, Information: r.Information}
	point := func(number int) uint64 { return uint64(number) }
	if h := r.Emulated; h != nil {
		// Only the points that the result names are kept, out of what may be millions.
		kept := &pb.EmulatedPoints{}
		m.Emulated, point = kept, func(number int) uint64 {
			kept.Points, kept.LogLikes = append(kept.Points, h.Point(number)...), append(kept.LogLikes, h.LogLikes[number])
			kept.Derived = append(kept.Derived, h.DerivedAt(number)...)
			return uint64(len(kept.LogLikes) - 1)
		}
	}
	for _, sample := range r.Samples {
		m.SampleNumbers, m.SampleLogWeights = append(m.SampleNumbers, point(sample.Number)), append(m.SampleLogWeights, sample.LogWeight)
		m.SampleModes = append(m.SampleModes, uint32(sample.Mode))
	}
	m.Best = point(r.Best)
	for _, mode := range r.Modes {
		m.Modes = append(m.Modes, &pb.Mode{Evidence: encodeEstimate(mode.Evidence), Ess: mode.ESS, Best: point(mode.Best)})
	}
	for _, warning := range r.Warnings {
		m.Warnings = append(m.Warnings, valid(warning))
	}
	for _, own := range r.Estimates {
		m.Estimates = append(m.Estimates, &pb.MethodEstimate{Name: own.Name, Evidence: encodeEstimate(own.Estimate), Caveat: valid(own.Caveat)})
	}
	for _, stage := range r.Stages {
		m.Stages = append(m.Stages, &pb.Stage{Name: stage.Name, First: uint64(stage.First), Left: valid(stage.Left)})
	}
	if s := r.Search; s != nil {
		m.Search = &pb.Search{Depth: s.Depth, Climbs: uint64(s.Climbs), QuietDraws: uint64(s.QuietDraws), UnseenShare: s.UnseenShare}
	}
	for _, components := range r.Exchangeable {
		group := &pb.Group{Size: uint32(len(components[0]))}
		for _, j := range slices.Concat(components...) {
			group.Axes = append(group.Axes, uint32(j))
		}
		m.Exchangeable = append(m.Exchangeable, group)
	}
	if c := r.Chains; c != nil {
		m.Chains = &pb.Chains{Count: uint64(c.Count), Steps: uint64(c.Steps), RMinusOne: c.RMinusOne, Ess: c.ESS}
	}
	if v := r.Verification; v != nil {
		m.Verification = &pb.Verification{Calls: uint64(v.Calls), Draws: uint64(v.Draws), Rounds: uint64(v.Rounds), ParetoK: v.ParetoK, Divergence: v.Divergence}
	}
	if record := r.Nested; record != nil {
		n := &pb.Nested{LivePoints: uint64(record.LivePoints), RankPValue: record.RankPValue, Dead: uint64(len(record.Dead))}
		for _, p := range slices.Concat(record.Dead, record.Live) {
			n.Numbers, n.LogLikes, n.Births = append(n.Numbers, uint64(p.Number)), append(n.LogLikes, p.LogLike), append(n.Births, p.Birth)
			n.LogPriorMasses, n.Modes = append(n.LogPriorMasses, p.LogPriorMass), append(n.Modes, uint32(p.Mode))
		}
		m.Nested = n
	}
	return m
}

func decodeResult(m *pb.Result, shape Shape) *sampler.Result {
	if m == nil {
		return nil
	}
	r := &sampler.Result{
		Evidence: decodeEstimate(m.Evidence), Converged: m.Converged, Warnings: m.Warnings, ESS: m.Ess, Information: m.Information,
		Best: int(m.Best), Samples: make([]sampler.Sample, len(m.SampleNumbers)),
	}
	for i, number := range m.SampleNumbers {
		r.Samples[i] = sampler.Sample{Number: int(number), LogWeight: m.SampleLogWeights[i], Mode: int(m.SampleModes[i])}
	}
	for _, mode := range m.Modes {
		r.Modes = append(r.Modes, sampler.Mode{Evidence: decodeEstimate(mode.Evidence), ESS: mode.Ess, Best: int(mode.Best)})
	}
	for _, own := range m.Estimates {
		r.Estimates = append(r.Estimates, sampler.MethodEstimate{Name: own.Name, Estimate: decodeEstimate(own.Evidence), Caveat: own.Caveat})
	}
	for _, stage := range m.Stages {
		r.Stages = append(r.Stages, sampler.StageRecord{Name: stage.Name, First: int(stage.First), Left: stage.Left})
	}
	if s := m.Search; s != nil {
		r.Search = &sampler.Search{Depth: s.Depth, Climbs: int(s.Climbs), QuietDraws: int(s.QuietDraws), UnseenShare: s.UnseenShare}
	}
	for _, group := range m.Exchangeable {
		axes := make([]int, len(group.Axes))
		for k, j := range group.Axes {
			axes[k] = int(j)
		}
		r.Exchangeable = append(r.Exchangeable, slices.Collect(slices.Chunk(axes, int(group.Size))))
	}
	if c := m.Chains; c != nil {
		r.Chains = &sampler.Chains{Count: int(c.Count), Steps: int(c.Steps), RMinusOne: c.RMinusOne, ESS: c.Ess}
	}
	if v := m.Verification; v != nil {
		r.Verification = &sampler.Verification{Calls: int(v.Calls), Draws: int(v.Draws), Rounds: int(v.Rounds), ParetoK: v.ParetoK, Divergence: v.Divergence}
	}
	if e := m.Emulated; e != nil {
		r.Emulated = &sampler.History{Dimensions: shape.Dimensions, Points: e.Points, LogLikes: e.LogLikes, Derived: e.Derived, DerivedCount: shape.Derived}
	}
	if n := m.Nested; n != nil {
		points := make([]sampler.NestedPoint, len(n.Numbers))
		for i, number := range n.Numbers {
			points[i] = sampler.NestedPoint{Number: int(number), LogLike: n.LogLikes[i], Birth: n.Births[i], LogPriorMass: n.LogPriorMasses[i], Mode: int(n.Modes[i])}
		}
		r.Nested = &sampler.NestedRecord{LivePoints: int(n.LivePoints), RankPValue: n.RankPValue, Dead: points[:n.Dead:n.Dead], Live: points[n.Dead:]}
	}
	return r
}
