package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nestling/nestling/runfile"
)

// tool finds a compiler or an interpreter, or skips the test. CI skips nothing.
func (s site) tool(name string) string {
	s.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		s.Skipf("%s is not installed; tools/setup installs it", name)
	}
	s.must(err)
	return path
}

// toolchain runs a tool in the tests' own folder and environment.
func (s site) toolchain(name string, args ...string) {
	s.Helper()
	if output, err := exec.Command(s.tool(name), args...).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", name, err, output)
	}
}

func (s site) fortran(program string, sources ...string) {
	s.Helper()
	s.toolchain("gfortran", append([]string{"-std=f2008", "-O2", "-Wall", "-Werror", "-fcheck=bounds", "-J", s.TempDir(), "-o", s.path(program)}, sources...)...)
}

func (s site) c(program string, args ...string) {
	s.Helper()
	s.toolchain("gcc", append([]string{"-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I../client/c", "-o", s.path(program)}, append(args, "-lm")...)...)
}

const fortranModule = "../client/fortran/nestling.f90"

func (s site) fortranDESI() {
	s.fortran("desi", fortranModule, "../examples/desi-fortran/bao.f90", "../examples/desi-fortran/desi.f90")
}

func TestDESIInC(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, os.DirFS("../examples/desi-c")))
	s.c("desi", "-std=c99", s.path("desi.c"))
	s.checkDESI(s.run("--parallel", "64").exits(0).result())
}

func TestDESIInFortran(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, os.DirFS("../examples/desi-fortran")))
	s.fortranDESI()
	s.checkDESI(s.run("--parallel", "64").exits(0).result())
}

// snippet writes the first block of a language in a page of the docs to a file.
func (s site) snippet(page, language, name string) string {
	s.Helper()
	text, err := os.ReadFile("../docs/" + page)
	s.must(err)
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(text)
	if block == nil {
		s.Fatalf("%s has no %s", page, language)
	}
	s.write(name, string(block[1]))
	return s.path(name)
}

// converse gives a worker its whole input, and returns what it answers and logs.
func (s site) converse(input string, command ...string) (answers []string, log string) {
	s.Helper()
	s.write("requests", input)
	p := s.startProgram("sh", append([]string{"-c", `exec "$@" < requests`, "sh"}, command...)...).exits(0)
	for line := range strings.Lines(p.stdout.String()) {
		answers = append(answers, strings.Join(strings.Fields(line), " "))
	}
	return answers, p.stderr.String()
}

// checkConversation expects a likelihood that prints a false answer at every call,
// fails for a negative x, and otherwise returns x, and y as a derived value.
func (s site) checkConversation(command ...string) {
	s.Helper()
	answers, log := s.converse("0.30000000000000004 1e-300\n-1 0\n1 2 3\n2 3\n", command...)
	want := regexp.MustCompile(`^@params x y\n@id v 2\n@exact\n@ready\n@lnL (0.30000000000000004|3.0000000000000004E-001) 1(\.0+)?[eE]-300\n` +
		`@error negative x.*\n@error .*\n@lnL 2\S* 3\S*$`)
	if !want.MatchString(strings.Join(answers, "\n")) || !strings.Contains(log, "@lnL 99") {
		s.Errorf("answers:\n%s\nlog:\n%s", strings.Join(answers, "\n"), log)
	}
}

func TestCHeader(t *testing.T) {
	s := newSite(t)
	s.write("like.c", `#include "nestling.h"
static double log_like(const double *x, nestling_call *call) {
    printf("@lnL %d\n", *(int *)call->data);
    if (x[0] < 0) return nestling_fail(call, "negative\n%s", "x");
    call->derived[0] = x[1];
    return x[0];
}
int main(void) {
    int data = 99;
    nestling_worker worker = {log_like, "x y", 1, "v\n2", &data};
    return nestling_serve(&worker);
}`)
	s.c("like", "-std=c99", s.path("like.c"))
	s.checkConversation("./like")

	s.write("like.cc", "#include <stdexcept>\n"+strings.Replace(s.read("like.c"), "return nestling_fail(call,", `throw std::domain_error("negative x"); //`, 1))
	s.toolchain("g++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I../client/c", "-o", s.path("like"), s.path("like.cc"))
	s.checkConversation("./like")
}

func TestFortranModule(t *testing.T) {
	s := newSite(t)
	s.write("like.f90", `use nestling
  call nestling_serve(log_like, derived=1, params='x y', id='v 2')
contains
  double precision function log_like(x, derived)
    double precision, intent(in) :: x(:)
    double precision, intent(out) :: derived(:)
    print '(a)', '@lnL 99'
    if (x(1) < 0) then
      call nestling_fail('negative'//new_line('a')//'x')
      open (6, file='report.txt')
    end if
    derived = x(2)
    log_like = x(1)
  end function
end`)
	s.fortran("like", fortranModule, s.path("like.f90"))
	s.checkConversation("./like")
}

func TestCHeaderTakesTheLargestRun(t *testing.T) {
	s := newSite(t)
	s.write("like.c", `#include "nestling.h"
static double log_like(const double *x, nestling_call *call) { return -x[call->count - 1]; }
int main(void) {
    nestling_worker worker = {.log_like = log_like};
    return nestling_serve(&worker);
}`)
	s.c("like", s.path("like.c"))
	s.write("run.yaml", fmt.Sprintf("params: {x: {shape: %d, prior: [-1.0e-100, 0]}}\nlikelihood: {command: ./like}\n", runfile.MaxParameters))
	s.checkValidates()
}

func TestCompiledSnippetsOfTheDocs(t *testing.T) {
	s := newSite(t)
	s.c("c", s.snippet("likelihoods.md", "c", "like.c"))
	s.fortran("fortran", fortranModule, s.snippet("likelihoods.md", "fortran", "like.f90"))
	for _, program := range []string{"c", "fortran"} {
		s.write("run.yaml", box+"  r: {derived: true}\nlikelihood: {command: ./"+program+"}\n")
		s.checkValidates()
	}
}

func TestCompiledLoopsWithoutTheLibrary(t *testing.T) {
	s := newSite(t)
	s.write("like.c", `#include <stdio.h>
int main(void) {
    double x, y;
    while (scanf("%lf %lf", &x, &y) == 2) {
        printf("@lnL %.17g\n", -(x * x + y * y) / 2);
        fflush(stdout);
    }
}`)
	s.write("like.f90", `double precision :: x, y
integer :: status
do
  read (*, *, iostat=status) x, y
  if (status /= 0) exit
  write (*, '(a, *(1x, g0))') '@lnL', -(x**2 + y**2) / 2
  flush (6)
end do
end`)
	s.c("c", s.path("like.c"))
	s.fortran("fortran", s.path("like.f90"))
	for _, program := range []string{"c", "fortran"} {
		s.write("run.yaml", box+"likelihood: {command: ./"+program+"}\n")
		s.checkValidates()
	}
}

func (s site) checkValidates() {
	s.Helper()
	if said := s.start("validate", "run.yaml").exits(0).stdout.String(); !strings.Contains(said, "10 were allowed") {
		s.Errorf("%s\n%s", s.read("run.yaml"), said)
	}
}

func TestInstalledBinaryWorksOutsideTheCheckout(t *testing.T) {
	s := newSite(t)
	install := exec.Command("go", "install", "./cmd/nestling")
	install.Dir, install.Env = "..", append(os.Environ(), "GOBIN="+s.path("bin"))
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.example("desi-bao", "command: desi-bao")
	s.checkDESI(s.startProgram(filepath.Join(s.path("bin"), "nestling"), "run", "run.yaml", "--json", "--seed", "1", "--parallel", "64").exits(0).result())
}
