package fixedseed

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEveryPropertyTestHasAFixedSeed(t *testing.T) {
	const module = "github.com/nestling/nestling"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}`, module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if slices.Contains(paths, "pgregory.net/rapid") && !slices.Contains(paths, module+"/internal/fixedseed") {
			t.Errorf("the tests of %s use rapid, so they must import internal/fixedseed", paths[0])
		}
	}
}
