package tests

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestFourLanguagesShareARunAndAnyMayBeLost(t *testing.T) {
	s := newSite(t)
	s.tool("julia")
	python := s.tool("python3")
	if err := exec.Command(python, "-c", "import numpy, cloudpickle, grpc").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("the Python package's dependencies are not installed; tools/setup installs them")
	}
	s.must(os.CopyFS(s.dir, os.DirFS("testdata/polyglot")))
	s.toolchain("go", "build", "-o", s.path("like-go"), "testdata/polyglot/main.go")
	s.fortran("like-fortran", fortranModule, s.path("like.f90"))
	s.write("run.yaml", pooled+roughTarget)

	server := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data", "--log-level", "debug")
	address := server.address()
	languages := []string{"go", "python", "fortran", "julia"}
	commands := map[string][]string{
		"go": {"./like-go", address},
		"python": {
			"env", "PYTHONPATH=" + s.checkout("client/python"), python, "-m", "nestling", "worker", "like:log_like",
			"--server", address, "--pool", "group",
		},
		"fortran": {"nestling", "worker", "--server", address, "--pool", "group", "--", "./like-fortran"},
		"julia":   s.juliaCommand("like.jl", address),
	}
	workers := map[string]*process{}
	for round, victim := range languages {
		before := map[string]int{}
		for _, language := range languages {
			if before[language] = len(s.lines(language)); workers[language] == nil {
				workers[language] = s.startProgram("env", commands[language]...)
			}
		}
		// On a busy machine the others could finish the run before Julia has started.
		s.until("the workers to join", func() bool { return strings.Count(server.stderr.String(), "worker joined") >= len(languages)+round })
		s.write("slow", "")
		run := s.run("--parallel", "16", "--server", address, "--out", "without-"+victim)
		for _, language := range languages {
			// A worker's first calls may be probes, which it has to pass to get more.
			s.until("calls in "+language, func() bool {
				if !workers[language].running() {
					t.Fatalf("the %s worker ended:\n%s", language, &workers[language].stderr)
				}
				return len(s.lines(language)) >= before[language]+5
			})
		}
		workers[victim].kill()
		delete(workers, victim)
		s.must(os.Remove(s.path("slow")))

		got := run.exits(0).result()
		near(t, "ln Z without "+victim, got.LogEvidence, boxEvidence, 4*got.LogEvidenceError)
		if got.FailedCalls != 0 {
			t.Errorf("without %s, calls failed: %v", victim, got.Failures)
		}
	}
}
