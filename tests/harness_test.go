// Package tests runs the real binary with real worker processes.
package tests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server/store"
)

// patience bounds every wait. It is far beyond what any step needs, even on a busy machine.
const patience = 6 * time.Minute

// probes is the most calls that a resume with one worker spends on checking the likelihood.
const probes = 307

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "nestling-tests"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// Looking at the sources tells go test that its cached results depend on them.
	for _, folder := range []string{"client", "cmd", "emulator", "examples", "internal", "proto", "report", "runfile", "sampler", "server", "worker", "benchmarks/problems", "tests/likelihood", "tests/gaussians"} {
		err := filepath.Walk(filepath.Join("..", folder), func(_ string, _ fs.FileInfo, err error) error { return err })
		if err != nil {
			return err
		}
	}
	output, err := exec.Command("go", "build", "-o", binaries,
		"../cmd/nestling", "./likelihood", "./gaussians", "../examples/desi-bao", "../examples/sz-clusters",
		"../examples/how-many-planets", "../examples/how-many-lines").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

// site is a folder to run nestling in, with a home of its own.
type site struct {
	*testing.T
	dir string
}

func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	s := site{t, filepath.Join(t.TempDir(), "my runs? #1")}
	s.must(build())
	s.must(os.Mkdir(s.dir, 0o700))
	return s
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) write(name, text string) {
	s.Helper()
	s.must(os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s site) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	s.must(err)
	return string(data)
}

const box = "params:\n  x: {prior: {min: -5, max: 5}}\n  y: {prior: {min: -5, max: 5}}\n"

// boxEvidence is ln Z of any normalised likelihood well inside the box.
var boxEvidence = -math.Log(100)

// describe writes run.yaml. The extra lines follow the likelihood's command.
func (s site) describe(params, likelihood string, extra ...string) {
	s.write("run.yaml", params+"likelihood:\n  command: likelihood "+likelihood+"\n"+strings.Join(extra, "\n")+"\n")
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

type process struct {
	site
	command        *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

func (s site) start(args ...string) *process {
	s.Helper()
	return s.startProgram(filepath.Join(binaries, "nestling"), args...)
}

func (s site) startProgram(program string, args ...string) *process {
	s.Helper()
	p := &process{site: s, command: exec.Command(program, args...), ended: make(chan struct{})}
	p.command.Dir, p.command.Stdout, p.command.Stderr = s.dir, &p.stdout, &p.stderr
	p.command.Env = []string{"HOME=" + s.dir, "PATH=" + binaries + string(os.PathListSeparator) + os.Getenv("PATH")}
	s.must(p.command.Start())
	go func() {
		defer close(p.ended)
		_ = p.command.Wait() // The status is read from ProcessState.
	}()
	s.Cleanup(func() {
		p.signal(syscall.SIGTERM)
		select {
		case <-p.ended:
		case <-time.After(5 * time.Second):
			p.kill()
		}
	})
	return p
}

// run starts the run file with the arguments that most tests want.
func (s site) run(args ...string) *process {
	s.Helper()
	return s.start(append([]string{"run", "run.yaml", "--json", "--seed", "1"}, args...)...)
}

// runRepeatably also fixes the window, which otherwise follows the workers' speed.
// The run is then the same draw every time, as a check of its figures needs.
func (s site) runRepeatably(args ...string) *process {
	s.Helper()
	return s.run(append([]string{"--parallel", "32"}, args...)...)
}

// allow lets each worker that was given "-gate gate" make so many calls in all.
func (s site) allow(calls int) {
	s.Helper()
	s.write("gate", strconv.Itoa(calls))
}

// reservePort gives a loopback port that stays free until the test ends, for a server
// whose address is needed before it starts. The system hands out no port this low, and
// holding the UDP port of that number keeps other tests off it.
func (s site) reservePort() string {
	s.Helper()
	for port := 20000; port < 30000; port++ {
		address := fmt.Sprint("127.0.0.1:", port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		s.Cleanup(func() { claim.Close() })
		if canBind(port) {
			return strconv.Itoa(port)
		}
	}
	s.Fatal("no port is free")
	return ""
}

func canBind(port int) bool {
	// A process forked meanwhile would hold the socket, and so the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(socket)
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

func (p *process) signal(signal os.Signal) {
	if err := p.command.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.Error(err)
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// exits waits for one of the given statuses.
func (p *process) exits(statuses ...int) *process {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.signal(syscall.SIGQUIT)
		<-p.ended
	}
	if got := p.command.ProcessState.ExitCode(); !slices.Contains(statuses, got) {
		p.Fatalf("%q: exit status %d, want %v\n%s\n%s", p.command.Args[1:], got, statuses, &p.stderr, &p.stdout)
	}
	return p
}

// says checks the standard error of a process that has ended.
func (p *process) says(phrases ...string) *process {
	p.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stderr.String(), phrase) {
			p.Errorf("%q did not say %q:\n%s", p.command.Args[1:], phrase, &p.stderr)
		}
	}
	return p
}

// awaits returns the first group of the pattern, once the process has printed it.
func (p *process) awaits(pattern string) string {
	p.Helper()
	var match []string
	p.until(pattern, func() bool {
		alive := p.running()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String() + p.stdout.String()); match == nil && !alive {
			p.Fatalf("%q ended without saying %q:\n%s", p.command.Args[1:], pattern, &p.stderr)
		}
		return match != nil
	})
	return match[len(match)-1]
}

// address is where a server or a worker says that it listens.
func (p *process) address() string { return p.awaits(`(127\.0\.0\.1:\d+)`) }

func (p *process) result() report.Summary {
	p.Helper()
	var summary report.Summary
	if err := json.Unmarshal([]byte(p.stdout.String()), &summary); err != nil {
		p.Fatalf("standard output is not a result: %v\n%s", err, &p.stdout)
	}
	return summary
}

func (s site) until(what string, done func() bool) {
	s.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// lines gives the lines that workers have written to a file so far.
func (s site) lines(name string) []string {
	data, _ := os.ReadFile(s.path(name)) // It is absent until a worker starts.
	lines := strings.Split(string(data), "\n")
	return lines[:len(lines)-1]
}

func (s site) awaitCalls(count int) {
	s.Helper()
	s.until(fmt.Sprint(count, " calls"), func() bool { return len(s.lines("calls")) >= count })
}

// repeats counts the calls in the record that were made before.
func (s site) repeats() int {
	calls, distinct := s.lines("calls"), map[string]bool{}
	for _, call := range calls {
		_, point, _ := strings.Cut(call, " ")
		distinct[point] = true
	}
	return len(calls) - len(distinct)
}

// stored counts the answers in the store of run.out.
func (s site) stored() int {
	s.Helper()
	run, err := store.Read(s.Context(), s.path("run.out"))
	if errors.Is(err, store.ErrNoRun) {
		return 0
	}
	s.must(err)
	return run.Snapshot.Told + len(run.Ahead)
}

// livingWorkers lists the processes in the file "pids" that have not ended.
func (s site) livingWorkers() (living []int) {
	for _, line := range s.lines("pids") {
		pid, err := strconv.Atoi(line)
		s.must(err)
		// An orphan that has ended stays a zombie where process 1 reaps nothing.
		stat, _ := os.ReadFile("/proc/" + line + "/stat")
		if syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z ")) {
			living = append(living, pid)
		}
	}
	return living
}

// near fails, as it does for NaN, unless got is within the tolerance.
func near[T ~float64](t testing.TB, what string, got T, want float64, tolerance T) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= float64(tolerance)) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, tolerance)
	}
}

// hasEvidence allows four stated errors, which a right answer misses once in 16,000.
func hasEvidence(t testing.TB, got report.Summary, want float64) {
	t.Helper()
	near(t, "ln Z", got.LogEvidence, want, 4*got.LogEvidenceError)
	near(t, "the error of ln Z", got.LogEvidenceError, 0, 0.03)
}

// sameFigures compares all that does not depend on how a run was carried out.
func sameFigures(t testing.TB, got, want report.Summary) {
	t.Helper()
	var texts [2]strings.Builder
	for i, summary := range []report.Summary{got, want} {
		summary.Name, summary.RepeatedCalls, summary.Config = "", 0, nil
		if err := summary.WriteJSON(&texts[i]); err != nil {
			t.Fatal(err)
		}
	}
	if texts[0].String() != texts[1].String() {
		t.Errorf("the figures differ:\n%s\nwant:\n%s", got.Text(), want.Text())
	}
}
