package tests

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"testing"

	"github.com/nestling/nestling/server/store"
)

// storedIn counts the answers in the store of a folder.
func (s site) storedIn(folder string) int {
	s.Helper()
	run, err := store.Read(s.Context(), s.path(folder))
	if errors.Is(err, store.ErrNoRun) {
		return 0
	}
	s.must(err)
	return run.Snapshot.Told + len(run.Ahead)
}

func TestRunsAreListedWithSizesAndDeletedTogether(t *testing.T) {
	s := newSite(t)
	address := s.serve(anyPort).address()
	s.describe(box, "gauss", "max_calls: 500")
	var ids []string
	for _, out := range []string{"first", "second"} {
		ids = append(ids, s.runRepeatably("--server", address, "--out", out).exits(3, 4).awaits(`watching run (\S+)`))
	}
	if line := s.listed(address, ids[0]); !regexp.MustCompile(` 500 +\d{2,3} kB `).MatchString(line) {
		t.Errorf("the run is listed as %q", line)
	}
	s.start("delete", ids[0], "absent", "second", "--server", address).exits(2).says(`no run "absent"`)
	if left := s.listed(address, ids[0]) + s.listed(address, ids[1]); left != "" {
		t.Errorf("%q is left", left)
	}
}

func TestServiceIsToldOfEditedCode(t *testing.T) {
	s := newSite(t)
	s.needs("python3")
	address := s.serve(anyPort).address()
	const model = "import sys\nfor line in sys.stdin:\n    x, y = map(float, line.split())\n    print('@lnL', -x*x - y*y, flush=True) # %s\n"
	s.write("run.yaml", box+"likelihood:\n  command: python3 model.py\nmax_calls: 500\n")
	for _, sitting := range []struct {
		comment string
		edited  bool
	}{{"first", false}, {"first", false}, {"second", true}} {
		s.write("model.py", fmt.Sprintf(model, sitting.comment))
		said := s.runRepeatably("--server", address).exits(3, 4).stderr.String()
		if regexp.MustCompile("code or command has changed").MatchString(said) != sitting.edited {
			t.Errorf("%+v:\n%s", sitting, said)
		}
	}
}

func TestServiceWarnsNearTheLimitOnOpenFiles(t *testing.T) {
	s := newSite(t)
	service := s.startProgram("sh", "-c", "ulimit -n 100 && exec nestling serve --data data --listen "+anyPort)
	for range 80 {
		connection, err := net.Dial("tcp", service.address())
		s.must(err)
		s.Cleanup(func() { connection.Close() })
	}
	service.awaits(`near the limit on open files.* limit=100`)
}
