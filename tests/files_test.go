package tests

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const precious = "the user's own\n"

// contents maps each file in a folder that is not empty to what it holds.
func (s site) contents(folder string) map[string]string {
	s.Helper()
	files := map[string]string{}
	s.must(fs.WalkDir(os.DirFS(s.path(folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && s.read(filepath.Join(folder, path)) != "" {
			files[path] = s.read(filepath.Join(folder, path))
		}
		return err
	}))
	return files
}

// refuses checks that a command is refused, names the file and changes nothing.
func (s site) refuses(file string, args ...string) {
	s.Helper()
	before := s.contents(".")
	s.start(args...).exits(2).says(file)
	if !maps.Equal(s.contents("."), before) {
		s.Errorf("%q changed a file", args)
	}
}

func (s site) plant(name string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.write(name, precious)
}

func TestExportsReplaceOnlyTheirOwnRunsFiles(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
	s.runRepeatably("--out", "other", "--seed", "2").exits(0)
	for _, name := range []string{"figure.png", "chains/chain.ranges", "run.out/samples.csv"} {
		s.plant(name)
	}
	for _, target := range []string{"run.out/run.db", "run.yaml", "other/result.json", "run.out/samples.csv"} {
		s.refuses(target, "export", "run.out", "--format", "csv", "--out", target)
	}
	s.refuses("chain.ranges", "export", "run.out", "--out", "chains")
	s.refuses("figure.png", "plot", "run.out", "--out", "figure.png")
	s.refuses("figure.png", "compare", "run.out", "other", "--plot", "figure.png")
	s.refuses("corner.png", "compare", "run.out", "other", "--plot", "other/corner.png")

	for _, shown := range []string{"x", "y"} {
		s.start("plot", "run.out", "--params", shown, "--out", "mine.svg").exits(0)
		s.start("plot", "run.out", "--params", shown).exits(0)
		s.start("compare", "run.out", "other", "--params", shown, "--plot", "both.svg").exits(0)
	}
	s.refuses("mine.svg", "plot", "other", "--out", "mine.svg")

	// A run keeps its files when it is moved, and loses one that is edited.
	s.must(os.Rename(s.path("run.out"), s.path("moved")))
	s.runRepeatably("--out", "moved").exits(0)
	s.write("moved/table.tex", s.read("moved/table.tex")+precious)
	s.refuses("table.tex", "run", "run.yaml", "--out", "moved")
}

func TestNewRunLeavesOthersFilesAlone(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	for _, name := range []string{"result.json", "table.tex", "corner.png", "emulator.nestling", "multinest/chainev.dat", "getdist/chain.txt", "remote-id"} {
		s.plant("project/" + name)
		s.refuses(name, "run", "run.yaml", "--out", "project")
		s.must(os.Remove(s.path("project/" + name)))
	}
	unrelated := []string{"notes.txt", "getdist/old.txt", ".table.tex2", "run.db.new", "samples.csv"}
	for _, name := range unrelated {
		s.plant("project/" + name)
	}
	s.runRepeatably("--out", "project").exits(0)
	s.start("files", "discard", "project").exits(0)
	left := s.contents("project")
	for _, name := range unrelated {
		if left[name] != precious {
			t.Errorf("%s was not left alone", name)
		}
	}
	if left["run.db"] != "" || left["result.json"] != "" {
		t.Error("the run was not discarded")
	}
}

func TestOldResultIsNotTakenForANewModels(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
	s.must(os.Remove(s.path("run.out/run.db")))
	s.describe(box, "bowl")
	s.refuses("result.json", "run", "run.yaml")
	s.refuses("delete the whole folder", "run", "run.yaml")
}

func TestRunStoredWithoutALedgerKeepsItsOutputs(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "max_calls: 2000")
	s.runRepeatably().exits(3)
	s.must(os.Remove(s.path("run.out/.nestling-files")))
	s.plant("run.out/table.tex")
	s.write("run.out/samples.csv", "x,y\n1,2\n")
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
	if !strings.Contains(s.read("run.out/result.json"), `"converged"`) || s.read("run.out/before-upgrade/table.tex") != precious {
		t.Error("the result was not replaced, or a file that had been edited was lost")
	}
	s.refuses("samples.csv", "export", "run.out", "--format", "csv")
}

func TestFetchedResultsFollowTheSameRule(t *testing.T) {
	s := newSite(t)
	server := s.start("serve", "--data", "data", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0").awaits(`address=(127\.0\.0\.1:\d+)`)
	s.describe(box, "gauss")
	s.plant("project/corner.png")
	s.start("run", "run.yaml", "--server", server, "--out", "project").exits(2).says("corner.png")
	s.runRepeatably("--server", server).exits(0)
	s.start("plot", "run.out", "--server", server, "--params", "x").exits(0)
	s.runRepeatably("--server", server).exits(0)
	id := strings.TrimSpace(s.read("run.out/remote-id"))
	s.start("watch", id, "--server", server, "--out", "project").exits(2).says("corner.png")
	s.start("export", id, "--server", server, "--format", "csv", "--out", "project/corner.png").exits(2).says("corner.png")
	if files := s.contents("project"); len(files) != 1 || files["corner.png"] != precious {
		t.Errorf("the user's folder now has %d files", len(files))
	}
	s.start("watch", id, "--server", server, "--out", "watched").exits(0)
	for _, folder := range []string{"run.out", "watched"} {
		before := s.contents(folder)
		s.runRepeatably("--out", folder).exits(2).says(folder)
		if !maps.Equal(s.contents(folder), before) {
			t.Errorf("a local run changed the results that were fetched to %s", folder)
		}
	}
}

func TestNetworksFollowTheSameRule(t *testing.T) {
	s := newSite(t)
	s.write("data.csv", "x,y\n"+strings.Repeat("0,1\n1,3\n2,5\n3,7\n", 10))
	train := []string{"net", "train", "data.csv", "--outputs", "y", "--iterations", "2"}
	s.plant("data.net/learning.csv")
	s.refuses("learning.csv", train...)
	s.must(os.Remove(s.path("data.net/learning.csv")))
	for _, seed := range []string{"1", "2", "3"} {
		s.start(append(train, "--seed", seed)...).exits(0)
		s.start("net", "predict", "data.net", "data.csv", "--out", "predicted.csv").exits(0)
	}
	s.plant("mine.csv")
	s.refuses("mine.csv", "net", "predict", "data.net", "data.csv", "--out", "mine.csv")
}
