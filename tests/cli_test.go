package tests

import (
	"os"
	"strings"
	"testing"
)

func TestBadInputNamesItsCause(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.write("typo.yaml", box+"likelihood:\n  command: likelihood gauss\nmethd: auto\n")
	s.write("missing.yaml", box+"likelihood:\n  command: no-such-program\n")
	s.write("pool.yaml", box+"likelihood:\n  pool: far\n")
	for command, cause := range map[string]string{
		"run typo.yaml":                        "6",
		"validate typo.yaml":                   "method",
		"run absent.yaml":                      "absent.yaml",
		"run missing.yaml":                     "no-such-program",
		"validate missing.yaml":                "no-such-program",
		"run pool.yaml":                        "--server",
		"run":                                  "run file",
		"run run.yaml --wrokers 2":             "--wrokers",
		"run run.yaml --workers 0":             "--workers",
		"run run.yaml --parallel -1":           "--parallel",
		"run run.yaml --seed x":                "--seed",
		"run run.yaml --max-time 1y":           "--max-time",
		"run run.yaml --method guess":          "guess",
		"show nowhere":                         "no run",
		"export nowhere --format fits":         "fits",
		"serve --pool camb":                    "NAME=HOST:PORT",
		"rnu run.yaml":                         "rnu",
		"run pool.yaml --server x --workers 2": "workers",
	} {
		if p := s.start(strings.Fields(command)...).exits(2).says(cause); p.stdout.String() != "" && !strings.HasPrefix(command, "validate") {
			t.Errorf("%s printed a result: %s", command, &p.stdout)
		}
	}
}

func TestUnreachableAddress(t *testing.T) {
	s := newSite(t)
	address := "127.0.0.1:" + s.reservePort()
	s.write("run.yaml", box+"likelihood:\n  address: "+address+"\n")
	s.run().exits(1).says(address)
	s.start("runs", "--server", address).exits(1).says(address)
}

func TestProgramThatCannotStartShowsItsOwnWords(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-no-such-flag gauss")
	s.run().exits(1).says("flag provided but not defined")
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
}

func TestValidate(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	if text := s.start("validate", "run.yaml").exits(0).stdout.String(); !strings.Contains(text, "10 were allowed") || !strings.Contains(text, "A call takes") {
		t.Errorf("validate printed:\n%s", text)
	}
	s.describe(box, "broken")
	s.start("validate", "run.yaml").exits(1).says("cannot open spectrum.dat", "at x = ")
	if _, err := os.Stat(s.path("run.out")); err == nil {
		t.Error("validate made an output folder")
	}
}

func TestPlainOutputAndUnverifiedRun(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "verify: false")
	p := s.start("run", "run.yaml").exits(0)
	if text := p.stdout.String(); !strings.Contains(text, "unverified") || strings.Contains(text+p.stderr.String(), "\x1b") {
		t.Errorf("in a pipe, run printed:\n%s\n%s", text, &p.stderr)
	}
	if shown := s.start("show", "run.out").exits(0).stdout.String(); shown != p.stdout.String() {
		t.Errorf("show printed:\n%s\nand run:\n%s", shown, &p.stdout)
	}
}

func TestHelpAndVersion(t *testing.T) {
	s := newSite(t)
	for _, command := range []string{"run", "validate", "show", "export", "plot", "serve", "worker", "runs", "cancel"} {
		if text := s.start(command, "--help").exits(0).stdout.String(); !strings.Contains(text, "Examples:") {
			t.Errorf("the help of %s has no example", command)
		}
	}
	if text := s.start("version").exits(0).stdout.String(); !strings.HasPrefix(text, "nestling ") {
		t.Errorf("version printed %q", text)
	}
}

// A run that an earlier build stored must open, and go on to the right answer.
func TestStoredRunOfFormat1(t *testing.T) {
	s := newSite(t)
	const calls = 600
	const params = box + "  sum: {derived: true}\n  product: {derived: true}\n  tiny: {derived: true}\n"
	const settings = "multinest: {live_points: 100}"
	s.must(os.CopyFS(s.path("run.out"), os.DirFS("testdata/format-1")))
	if got := s.start("show", "run.out", "--json").exits(0).result(); got.Status != "out_of_calls" || got.Calls != calls {
		t.Errorf("show gave:\n%s", got.Text())
	}
	s.describe(params, "-record calls derived", settings)
	got := s.run("--parallel", "8", "--workers", "1").exits(0).result()
	hasEvidence(t, got, boxEvidence)
	if made := len(s.lines("calls")); made <= got.Calls-calls || made > got.Calls-calls+probes {
		t.Errorf("%d calls were made, want the %d that were missing and the probes", made, got.Calls-calls)
	}
}
