package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the top folders, each with those that it may import.
var layers = map[string][]string{
	"internal": {},
	"proto":    {},
	"emulator": {"internal"},
	"sampler":  {"internal", "emulator"},
	"runfile":  {"internal", "emulator", "sampler"},
	"report":   {"internal", "emulator", "sampler"},
	"worker":   {"internal", "proto", "emulator", "sampler", "runfile"},
	"client":   {"internal", "proto", "worker"},
	"server":   {"internal", "proto", "emulator", "sampler", "runfile", "report", "worker"},
	"cmd":      {"internal", "proto", "emulator", "sampler", "runfile", "report", "worker", "client", "server"},
}

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/nestling/nestling/"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	top := func(path string) string { return strings.Split(path, "/")[0] }
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		allowed, known := layers[top(from)]
		if !known {
			if !slices.Contains([]string{"benchmarks", "examples", "tests"}, top(from)) {
				t.Errorf("%s has no place among the layers", from)
			}
			continue
		}
		for _, path := range paths[1:] {
			to, own := strings.CutPrefix(path, module)
			switch {
			case !own:
			case top(to) != top(from) && !slices.Contains(allowed, top(to)):
				t.Errorf("%s imports %s, which is not below it", from, to)
			case from == "sampler" && top(to) != "internal":
				t.Errorf("the samplers' contract imports %s", to)
			}
		}
	}
}
