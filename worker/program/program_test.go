package program

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/runfile"
)

const usual = `run: "sh code.sh {file}", template: in.txt, match: 'v = (\S+)', returns: lnL`

// load makes a Runner of a program's settings. Other files are given as name, text, name, text.
func load(t *testing.T, settings, script string, files ...string) (*Runner, error) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "$(touch pwned); {x} 'a'")
	params := "x: [0, 1]"
	if strings.Contains(settings, "derived") {
		params += ", z: {derived: true}, a: {derived: true}"
	}
	files = append([]string{
		"run.yaml", "params: {" + params + "}\nlikelihood: {program: {" + settings + "}}", "code.sh", script, "in.txt", "v = {x}\n", "data/v", "v = 7",
	}, files...)
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(folder, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
	}
	file, err := runfile.Load(filepath.Join(folder, "run.yaml"))
	if err != nil {
		return nil, err
	}
	return New(file, 1, filepath.Join(folder, "scratch"))
}

func evaluate(t *testing.T, r *Runner, timeout float64, points ...float64) *pb.EvaluateResponse {
	return r.Evaluate(t.Context(), &pb.EvaluateRequest{
		Parameters: []string{"x"}, Numbers: make([]uint64, len(points)), Points: points,
		DerivedCount: uint32(len(r.recipe.derived)), TimeoutSeconds: timeout,
	})
}

// outcome is the answer at x = 0.25, or whatever stood in its way.
func outcome(t *testing.T, settings, script string, files ...string) string {
	r, err := load(t, settings, script, files...)
	if err != nil {
		return err.Error()
	}
	defer r.Close()
	switch response := evaluate(t, r, 0, 0.25); {
	case response.Fault != nil:
		return response.Fault.Kind.String() + " " + response.Fault.Message
	case len(response.Errors) > 0:
		return "failed: " + response.Errors[0].Message
	default:
		return fmt.Sprint(response.LogLikes, response.Derived)
	}
}

func TestOutcomes(t *testing.T) {
	with := strings.NewReplacer
	for _, test := range [][3]string{
		{usual, "cat $1", "[0.25] []"},
		{usual, "cat $1 >&2", "[0.25] []"},
		{with("lnL", "CHI2").Replace(usual), "cat $1", "[-0.125]"},
		{with("lnL", "minus_lnL").Replace(usual), "echo v = 1.5D+03", "[-1500]"},
		{with("lnL", "chi2").Replace(usual), "echo v = 1e30", "[-1e+30]"},
		{with("lnL", "minus_lnL").Replace(usual), "echo v = 3e90", "[-3e+90]"},
		{with(" {file}", "").Replace(usual), "cat", "[0.25]"},
		{with("{file}", "--x={x}", " template: in.txt,", "").Replace(usual), "echo v = ${1#*=}", "[0.25]"},
		{with("{file}", "{file} data/v").Replace(usual), `cat "$2"`, "[7]"},
		{with(`(\S+)`, `(.*)$`).Replace(usual), `printf 'v = 1\r\nw = 2\r\n'`, "[1]"},
		{usual + ", file: 'a b/{x};.ini'", `cat "$1"`, "[0.25]"},
		{usual + ", link: data", "cat data/v", "[7]"},
		{usual + ", output: out/v", "cat $1 > out/v; echo v = 9", "[0.25]"},
		{usual + ", output: out/v", "echo v = 9", "failed: the program left no file out/v"},
		{usual + `, derived: {a: 'a (\S+)', z: 'z (\S+)'}`, "cat $1; echo a 1 z NaN", "[0.25] [NaN 1]"},
		{usual + `, derived: {a: 'a (\S+)', z: 'z (\S+)'}`, "cat $1; echo a 1", "failed: the pattern of z"},
		{usual + ", reject: [never, bad], output: v", "echo bad model; exit 1", "[-Inf]"},
		{usual, "echo v = 1; echo v = 1", "[1]"},
		{usual, "echo v = 1; echo reduced v = 2", `found both "1" and "2"`},
		{usual + ", occurrence: last", "echo v = 1; echo v = 2", "[2]"},
		{usual + ", occurrence: first", "echo v = 1; echo v = 2", "[1]"},
		{usual, "echo 'v = ****'", "not a number"},
		{usual, "echo v = NaN", "failed: the program printed NaN"},
		{usual, "echo v = Infinity", "failed: the program printed an infinite"},
		{usual, "echo hello", "its last output was:\nhello"},
		{usual, "cat $1; exit 2", "failed: the program exited with status 2"},
		{usual, "cat $1; kill -SEGV $$", "KIND_CRASHED the program was ended by SIGSEGV"},
		{usual, "kill -TERM $$", "KIND_INTERRUPTED"},
		{with("{file}", "{file} data/v").Replace(usual), `cp $1 "$2"; cat "$2"`, "has changed since the start"},
		{with("sh code.sh", "./code.sh").Replace(usual), "cat $1", "KIND_REFUSED cannot start"},
		{with("sh code.sh", "code.sh").Replace(usual), "", "write ./code.sh"},
		{with("{file}", "{file} > out").Replace(usual), "", "no shell"},
		{with(", returns: lnL", "").Replace(usual), "", "program needs returns"},
		{with(`(\S+)`, `\S+`).Replace(usual), "", "needs one group"},
		{with("template: in.txt, ", "").Replace(usual), "", "there is no template"},
		{with("in.txt", "absent").Replace(usual), "", "cannot read"},
		{usual + ", reject: 'x*'", "", "matches any output"},
		{usual + `, derived: {a: '(.)'}`, "", `"z" has no pattern`},
		{usual + ", link: absent", "", "cannot link absent"},
		{usual + ", link: data, output: data/v", "", "overlap"},
		{usual + ", link: in.txt", "", "overlap"},
		{usual + ", output: ../v", "", "not a name within"},
	} {
		if got := outcome(t, test[0], test[1]); !strings.Contains(got, test[2]) {
			t.Errorf("%s, running %q:\ngot  %s\nwant %s", test[0], test[1], got, test[2])
		}
	}
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffa = { x }\r\nb={x}":             "a = 0.25\nb=0.25",
		`{"a": {"b": {x}}} \Omega_{m} ${HOME}`: `{"a": {"b": 0.25}} \Omega_{m} ${HOME}`,
		"# {name} caf\xe9\n{x} {{x}} {{y}}":    "# {name} caf\xe9\n0.25 {x} {y}",
		"param[x] = {x}\nfree text":            "param[x] = 0.25\nfree text",
		"action = 0\nparam[x] = 1 0 2 3 4":     "action = 4\nparam[x] = 0.25 0 1 3 4",
		"a = {x}\nb = {X}":                     "line 2: {X} is not a sampled or fixed parameter",
		"a = ${x}":                             "line 1: write {x}",
		"# a = {x}\na = 1":                     "would never see the parameter x",
		"a = {x:.3f}":                          "put exactly {x}",
		"a\x00 \x00=":                          "not plain text",
	} {
		r, err := load(t, usual, "", "in.txt", text)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && r.recipe.template.fill([]float64{0.25}) != want+"\n" {
			t.Errorf("%q: want %q; the error is %v", text, want, err)
		}
	}
}

func TestValuesReadBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "value")
		if got, err := strconv.ParseFloat(formatValue(value), 64); got != value || len(formatValue(value)) > 24 {
			t.Fatalf("%s, %v", formatValue(value), err)
		}
	})
}

func TestEachPointHasAFreshFolderAndOnlyFailuresStay(t *testing.T) {
	r, err := load(t, usual+", link: data", "mkdir mine && grep -v 0.5 $1")
	if err != nil {
		t.Fatal(err)
	}
	if got := evaluate(t, r, 0, 1, 0.5, 2); fmt.Sprint(got.LogLikes) != "[1 NaN 2]" || len(got.Errors) != 1 || got.Errors[0].Index != 1 {
		t.Errorf("got %v", got)
	}
	evaluate(t, r, 0, slices.Repeat([]float64{0.5}, MaxKept)...)
	r.Close()
	left, _ := os.ReadDir(r.scratch.path)
	if input, _ := os.ReadFile(filepath.Join(r.scratch.path, left[0].Name(), "in.txt")); len(left) != MaxKept || string(input) != "v = 0.5\n" {
		t.Errorf("%d folders are left, the first with %q", len(left), input)
	}
	if _, err := os.Stat(filepath.Join(r.recipe.links["data"], "v")); err != nil {
		t.Error(err)
	}
}

func TestChildrenDoNotOutliveACall(t *testing.T) {
	if started, _ := leavesNoChild(t, "cat $1", 0); !started {
		t.Error("no child was started")
	}
	// On a busy machine the timeout may strike before there is a child.
	for timeout := 0.1; ; timeout *= 2 {
		started, got := leavesNoChild(t, "wait", timeout)
		if got.Fault.GetKind() != pb.Fault_KIND_CRASHED || timeout > 60 {
			t.Fatalf("with a timeout of %v: %v", timeout, got)
		}
		if started {
			return
		}
	}
}

// leavesNoChild runs a script that first starts a child, and reports whether it got so far.
func leavesNoChild(t *testing.T, script string, timeout float64) (started bool, got *pb.EvaluateResponse) {
	r, err := load(t, usual+", link: data", "exec 3> data/pipe; sleep 600 &\necho started >&3\n"+script)
	must(t, err)
	defer r.Close()
	path := filepath.Join(r.recipe.links["data"], "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	descriptor, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	must(t, syscall.SetNonblock(descriptor, false))
	pipe := os.NewFile(uintptr(descriptor), path)
	defer pipe.Close()

	got = evaluate(t, r, timeout, 1)
	if timeout == 0 && got.Fault != nil {
		t.Errorf("%s: got %v", script, got)
	}
	written := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(pipe) // It ends when the last process that holds the pipe does.
		written <- text
	}()
	select {
	case text := <-written:
		return len(text) > 0, got
	case <-time.After(time.Minute):
		t.Fatalf("%s: the child lives on", script)
		return false, nil
	}
}
