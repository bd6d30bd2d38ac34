package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestUsersOwnScratchFolderSurvives(t *testing.T) {
	r, err := load(t, usual, "cat $1", "scratch/call-notes/monday", "mine", "scratch/call-17", "mine")
	must(t, err)
	evaluate(t, r, 0, 1)
	r.Close()
	if left, _ := os.ReadDir(r.scratch.path); len(left) != 2 || !exists(filepath.Join(r.scratch.path, "call-notes/monday")) {
		t.Errorf("it holds %v", left)
	}

	empty, link := t.TempDir(), filepath.Join(t.TempDir(), "scratch")
	must(t, os.Symlink(empty, link))
	for _, path := range []string{link, empty} {
		s, err := openScratch(path)
		must(t, err)
		s.close()
		if !exists(path) {
			t.Errorf("%s is gone", path)
		}
	}
}

func TestOnlyAKilledRunnersCallsAreSweptUp(t *testing.T) {
	shared, link := t.TempDir(), filepath.Join(t.TempDir(), "scratch")
	must(t, os.Symlink(shared, link))
	calling := func(path string, killed bool) (*scratch, string) {
		s, err := openScratch(path)
		must(t, err)
		t.Cleanup(s.close)
		folder, err := s.newFolder()
		must(t, err)
		if killed {
			must(t, s.claim.Unlock())
		}
		return s, folder
	}
	_, ofLiving := calling(shared, false)
	_, ofAnotherRun := calling(link, true)
	killed, ofKilled := calling(shared, true)
	failed, err := killed.newFolder()
	must(t, err)
	failed, err = killed.keep(failed)
	must(t, err)

	calling(shared, false)
	for path, want := range map[string]bool{ofLiving: true, ofAnotherRun: true, failed: true, ofKilled: false, killed.claim.Path(): false} {
		if exists(path) != want {
			t.Errorf("%s exists: %v", path, !want)
		}
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	r, err := load(t, usual+", link: "+stdoutFile, "cat $1", stdoutFile, "mine")
	must(t, err)
	defer r.Close()
	got := evaluate(t, r, 0, 1)
	if text, _ := os.ReadFile(r.recipe.links[stdoutFile]); string(text) != "mine" || !strings.Contains(got.Fault.GetMessage(), stdoutFile) {
		t.Errorf("the linked file holds %q, after %v", text, got)
	}
}

func TestCosmoMCFindsWhatItReadsAndNotWhatItWrites(t *testing.T) {
	const ini = "action = 0\nparam[x] = 1 0 2 3 4\nroot_dir = chains/\nfile_root = test\npropose_matrix = covmats/a\n" +
		"a = %LOCALDIR%local/a\nb = %THISDIR%b\nc = ./loose.dat\nd = absent/d\n"
	var files []string
	for _, name := range []string{"paramnames/a", "camb/fortran/a", "covmats/a", "local/a", "runs/b", "loose.dat", "chains/a", "test", "test.inputparams"} {
		files = append(files, name, "")
	}
	// The older recipe, which links data itself, serves as well.
	for _, link := range []string{"", ", link: data", ", link: data/v"} {
		got := outcome(t, strings.Replace(usual, "in.txt", "runs/in.txt", 1)+link, `echo $(LC_ALL=C ls) $(grep '^b' $1)`, append(files, "runs/in.txt", ini)...)
		if want := "camb covmats data in.txt local loose.dat nestling.stderr nestling.stdout paramnames runs b = runs/b"; !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
