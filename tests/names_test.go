package tests

import (
	"strings"
	"testing"
)

func TestRunsAreFoundByName(t *testing.T) {
	s := newSite(t)
	address := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data").address()
	remote := func(args ...string) *process { return s.start(append(args, "--server", address)...) }
	s.write("bao.yaml", pooled)
	first := remote("run", "bao.yaml", "--out", "first").awaits(`watching run (\S+)`)
	watcher := remote("run", "bao.yaml", "--out", "second")
	second := watcher.awaits(`watching run (\S+)`)
	remote("delete", "bao").exits(2).says("2 runs are named", first, second)

	s.write("bao.yaml", pooled+"name: with BBN\n")
	remote("run", "bao.yaml", "--out", "second").awaits("watching run") // A new name is no reason to refuse a running run.
	remote("cancel", second).exits(0)
	watcher.exits(4)
	s.start("worker", "--server", address, "--pool", "group", "--", "likelihood", "gauss")
	if got := remote("run", "bao.yaml", "--out", "second", "--json").exits(0).says(second).result(); got.Name != "with BBN" {
		t.Errorf("after renaming, the name is %q", got.Name)
	}
	if got := remote("watch", "bao", "--json").exits(0).says(first).result(); got.Name != "bao" {
		t.Errorf("the default name is %q", got.Name)
	}
	if list := remote("runs").exits(0).stdout.String(); !strings.Contains(list, " with BBN\n") {
		t.Errorf("runs printed:\n%s", list)
	}
	if path := remote("export", "with BBN", "--format", "csv").exits(0).stdout.String(); !strings.HasPrefix(path, second+".out") {
		t.Errorf("the export is at %s", path)
	}
	remote("delete", "bao").exits(0)
	remote("show", first).exits(2).says("no run")

	s.write("bao.yaml", pooled+"name: \"two\\nlines\"\n")
	remote("run", "bao.yaml").exits(2).says("name must be one line")
}
