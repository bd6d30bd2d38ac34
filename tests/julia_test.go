package tests

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (s site) checkout(path string) string {
	s.Helper()
	path, err := filepath.Abs("../" + path)
	s.must(err)
	return path
}

// juliaCommand runs Julia with the package on its load path. Tests share one
// depot, so that the package is compiled once.
func (s site) juliaCommand(args ...string) []string {
	return append([]string{
		"env", "JULIA_DEPOT_PATH=" + filepath.Join(binaries, "depot") + ":", "JULIA_LOAD_PATH=" + s.checkout("client/julia") + ":@stdlib",
		s.tool("julia"), "--startup-file=no",
	}, args...)
}

func (s site) julia(args ...string) *process {
	s.Helper()
	return s.startProgram("env", s.juliaCommand(args...)[1:]...)
}

func TestJuliaPackage(t *testing.T) {
	s := newSite(t)
	p := s.julia("--threads=2", s.checkout("client/julia/test/runtests.jl"))
	select { // A whole suite needs more than one step's patience.
	case <-p.ended:
	case <-time.After(3 * patience):
	}
	p.exits(0)
}

func TestJuliaInstallsWithNoRegistryAndFitsDESI(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, os.DirFS("../examples/desi-julia")))
	s.must(os.CopyFS(s.path("package"), os.DirFS("../client/julia")))
	example, err := os.ReadFile(s.path("fit.jl"))
	s.must(err)
	s.write("fit.jl", strings.Replace(string(example), "out = ", "parallel = 64, out = ", 1))
	const script = `import Pkg; empty!(Pkg.Registry.DEFAULT_REGISTRIES); Pkg.develop(path = "package"); include("fit.jl")`
	said := s.startProgram("env", "JULIA_PKG_SERVER=", s.tool("julia"), "--threads=2", "-e", script).exits(0).stdout.String()
	if !strings.Contains(said, "converged: ln Z = -16.") {
		t.Errorf("the example printed:\n%s", said)
	}
	got := s.start("show", "run.out", "--json").exits(0).result()
	hasEvidence(t, got, -16.2051)
	for i, want := range []float64{0.29787, 101.517} {
		near(t, "mean of "+got.Parameters[i].Name, got.Parameters[i].Mean, want, 4*got.Parameters[i].MeanError)
	}
}

func TestJuliaAsACommand(t *testing.T) {
	s := newSite(t)
	s.checkConversation(s.juliaCommand("-e", `import Nestling
		Nestling.serve(names = (:x, :y), id = "v\n2") do point
			println("@lnL 99")
			ccall(:puts, Cint, (Cstring,), "@error from C")
			point[1] < 0 && error("negative\nx")
			length(point) == 2 ? (point[1], point[2:2]) : nothing
		end`)...)

	s.write("like.jl", `for line in eachline(stdin)
		x, y = parse.(Float64, split(line))
		println("@lnL ", -(x^2 + y^2) / 2)
		flush(stdout)
	end`)
	s.write("run.yaml", box+"likelihood: {command: julia like.jl}\n")
	s.checkValidates()
}

func TestJuliaStopsAtCtrlCAndResumes(t *testing.T) {
	s := newSite(t)
	s.write("fit.jl", `import Nestling
		record, calls = open("calls", "a"), Ref(0)
		function log_like(x)
			println("@lnL 99")
			println(record, "at ", x)
			flush(record)
			while !isfile("go on") && (calls[] += 1) > 300
				sleep(0.01)
			end
			-sum(abs2, x) / 2 - log(2π)
		end
		Nestling.run(log_like, (x = (-5, 5), y = (-5, 5)); out = "run.out", seed = 1, parallel = 16)`)
	p := s.julia("fit.jl")
	s.awaitCalls(300)
	p.signal(syscall.SIGINT)
	<-p.ended
	// Only Julia got the signal, and the binary has to follow it.
	s.until("the binary's end", func() bool { return s.start("show", "run.out", "--json").exits(0).result().Status == "cancelled" })

	s.write("go on", "")
	s.julia("fit.jl").exits(0).says("resuming")
	hasEvidence(t, s.start("show", "run.out", "--json").exits(0).result(), boxEvidence)
	if repeats := s.repeats(); repeats > 20+probes {
		t.Errorf("%d calls were made again", repeats)
	}
}
