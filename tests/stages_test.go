package tests

import (
	"database/sql"
	"fmt"
	"hash/crc32"
	"net/url"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
)

// cutBox has a constraint, so that the stages have points that cost no call.
const cutBox = box + "constraints: [x < 4]\n"

func TestRunSaysWhichStagesItLeftAndWhy(t *testing.T) {
	s := newSite(t)
	s.describe(strings.Replace(cutBox, "y: {prior: {min: -5, max: 5}}", "y: {prior: {dist: randint, low: -5, high: 5}}", 1), "gauss", "method: laplace")
	p := s.runRepeatably().exits(0).says("no Hessian", "goes on by nested sampling")
	got, total := p.result(), 0
	var names []string
	for _, stage := range got.Stages {
		names, total = append(names, stage.Name), total+stage.Calls
	}
	if strings.Join(names, ", ") != "laplace, nested sampling, verification" || total != got.Calls || !strings.Contains(got.Stages[0].Left, "no Hessian") {
		t.Errorf("of %d calls, the stages are %+v", got.Calls, got.Stages)
	}
	if text := s.start("show", "run.out").exits(0).stdout.String(); !strings.Contains(text, "left: an integer parameter has no Hessian") {
		t.Errorf("show printed:\n%s", text)
	}
}

// forgetSampler makes the snapshots those of another revision, and drops the stored summary.
func (s site) forgetSampler() {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path("run.out/run.db")}).String())
	s.must(err)
	defer db.Close()
	state := []byte("nestling-sampler 0\n")
	_, err = db.Exec(`DELETE FROM summary; UPDATE snapshots SET state = ?, pending = NULL, checksum = ?`, state, crc32.Checksum(state, crc32.MakeTable(crc32.Castagnoli)))
	s.must(err)
}

func TestStoredResultNeedsNoSampler(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "max_calls: 2500")
	stopped := s.runRepeatably().exits(3).result()
	s.forgetSampler()
	sameFigures(t, s.start("show", "run.out", "--json").exits(0).result(), stopped)

	s.describe(box, "gauss")
	finished := s.runRepeatably().exits(0).says("another version", "keeps its 2500 calls").result()
	hasEvidence(t, finished, boxEvidence)
	chain := s.read("run.out/getdist/chain.txt")
	s.forgetSampler()
	sameFigures(t, s.start("show", "run.out", "--json").exits(0).result(), finished)
	s.start("plot", "run.out", "--out", "plot.svg").exits(0)
	s.start("export", "run.out", "--out", "again").exits(0)
	if s.read("again/chain.txt") != chain {
		t.Error("the stored samples are not the run's")
	}
	sameFigures(t, s.runRepeatably().exits(0).result(), finished)
}

func TestProgressShowAndAStopGiveOneEstimate(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.allow(900)
	server := s.start("serve", "--data", "data", "--listen", "127.0.0.1:0").address()
	s.start("worker", "--server", server, "--pool", "p", "--", "likelihood", "-gate", "gate", "gauss")
	s.start("run", "run.yaml", "--server", server, "--pool", "p", "--seed", "1", "--parallel", "1")
	var shown report.Summary
	s.until("progress to show what show does", func() bool {
		listed := s.start("runs", "--server", server).exits(0).stdout.String()
		if !strings.Contains(listed, "±") {
			return false
		}
		shown = s.start("show", "run.out", "--server", server, "--json").exits(0).result()
		return shown.Calls > 890 && strings.Contains(listed, fmt.Sprintf("%.2f ± %.2f", shown.LogEvidence, shown.LogEvidenceError))
	})
	s.start("cancel", "run.out", "--server", server).exits(0)
	if got := s.start("show", "run.out", "--server", server, "--json").exits(0).result(); got.Evidence != shown.Evidence {
		t.Errorf("stopped, it has %v, and it had %v", got.Evidence, shown.Evidence)
	}
}
