package tests

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/nestling/nestling/runfile"
)

func TestWidestRunStartsInLittleMemory(t *testing.T) {
	var params strings.Builder
	for j := range runfile.MaxParameters {
		fmt.Fprintf(&params, "  x%d: [0, 1]\n", j)
	}
	// The draws that start a search take 4 GB in all. Go reserves over 1 GB that it never uses.
	const limited = "ulimit -v 3500000; GOMAXPROCS=2 exec nestling run run.yaml --parallel 8 --workers 1 --method "
	for _, method := range []string{"auto", "multinest", "bambi"} {
		t.Run(method, func(t *testing.T) {
			s := newSite(t)
			s.write("worker.sh", "while read -r point; do echo >> calls; echo @lnL -inf; done")
			s.write("run.yaml", "params:\n"+params.String()+"likelihood: {command: sh worker.sh}\nmax_calls: 20\n")
			s.startProgram("sh", "-c", limited+method).exits(3)
			if calls := len(s.read("calls")); calls < 20 {
				t.Errorf("it made %d calls", calls)
			}
		})
	}
}

func TestStopIsHeededWhileAChainIsRead(t *testing.T) {
	s := newSite(t)
	s.must(syscall.Mkfifo(s.path("chain.txt"), 0o600))
	s.describe(box, "gauss", "start_from: chain.txt")
	p := s.run()
	var chain *os.File
	s.until("the chain to be opened", func() bool {
		chain, _ = os.OpenFile(s.path("chain.txt"), os.O_WRONLY|syscall.O_NONBLOCK, 0) // It fails while there is no reader.
		return chain != nil
	})
	defer chain.Close()
	p.signal(syscall.SIGTERM)
	p.exits(4)
}
