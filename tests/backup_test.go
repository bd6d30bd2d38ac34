package tests

import (
	"fmt"
	"os"
	"testing"
)

func TestBackupOfARunningServiceGoesOnElsewhere(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+"likelihood: {pool: p}\n"+roughTarget)
	join := func(address string, likelihood ...string) {
		s.start(append([]string{"worker", "--server", address, "--pool", "p", "--", "likelihood"}, likelihood...)...)
	}
	address := s.serve(anyPort).address()
	s.allow(500)
	join(address, "-record", "calls", "-gate", "gate", "gauss")
	client := s.runRepeatably("--server", address)
	s.awaitCalls(500)
	s.start("backup", "--data", "data", "0.tar.gz").exits(0).says("runs in it: 1")
	s.allow(1 << 30)
	count := 1
	for ; client.running() && count < 3; count++ { // While the store is being written.
		s.start("backup", "--data", "data", fmt.Sprint(count, ".tar.gz")).exits(0)
	}
	want := client.exits(0).result()
	s.start("backup", "--data", "data", fmt.Sprint(count, ".tar.gz")).exits(0)

	for i := range count + 1 {
		data := fmt.Sprint("restored", i)
		s.start("restore", "--data", data, fmt.Sprint(i, ".tar.gz")).exits(0)
		address := s.start("serve", "--listen", anyPort, "--data", data).address()
		join(address, "gauss")
		sameFigures(t, s.runRepeatably("--server", address).exits(0).result(), want)
	}
}

func TestBackupAndRestoreDestroyNothing(t *testing.T) {
	s := newSite(t)
	s.start("token", "create", "alice", "--data", "data").exits(0)
	s.must(os.MkdirAll(s.path("data/runs/broken"), 0o700))
	s.write("data/runs/broken/run.db", "this is not a store at all")
	s.start("backup", "--data", "data", "whole").exits(0).says("damaged")
	whole, before := s.read("whole"), s.listing("data", "whole")
	s.start("backup", "--data", "data", "whole").exits(2).says("in the way")
	s.start("backup", "--data", "data", "data/inside").exits(2).says("outside")
	s.start("restore", "--data", "data", "whole").exits(1).says("replaces nothing")
	for _, damaged := range []string{"", whole[:len(whole)/2], whole[:len(whole)-8] + "12345678"} {
		s.write("damaged", damaged)
		s.start("restore", "--check", "damaged").exits(1).says("damaged")
		s.start("restore", "--data", "new", "damaged").exits(1).says("damaged")
	}
	if after := s.listing("data", "whole", "new"); after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

// engine stands in for Docker. It runs a container's nestling here, and with $MOST cuts a backup short.
const engine = `#!/bin/sh
[ "$2" != build ] || exec echo built
shift 6
[ "$1" = backup ] && [ -n "${MOST-}" ] || exec nestling "$@"
nestling "$@" | head -c "$MOST"
`

func TestComposeBackupAndRestore(t *testing.T) {
	s := newSite(t)
	s.needs("bash", "tar")
	s.must(os.Mkdir(s.path("secrets"), 0o700))
	s.must(os.WriteFile(s.path("docker"), []byte(engine), 0o700))
	script := func(name, file, data string, environment ...string) *process {
		return s.startProgram("env", append(environment, "PATH="+s.dir+":"+binaries+":"+os.Getenv("PATH"), "NESTLING_SERVICE_DATA="+s.path(data),
			s.checkout("deploy/compose/"+name), file)...)
	}
	s.start("token", "create", "workers", "--data", "data", "--file", "secrets/token").exits(0)
	script("backup", "new.tar.gz", "data", "MOST=100").exits(1).says("damaged")
	script("backup", "new.tar.gz", "data").exits(0)
	script("backup", "new.tar.gz", "data").exits(2).says("in the way")
	s.hasMode("new.tar.gz", 0o600)

	s.startProgram("sh", "-c", "tar -cz data secrets >by-tar.tar.gz; (echo '#1 building'; cat by-tar.tar.gz) >after-text.tar.gz").exits(0)
	for _, name := range []string{"new", "by-tar", "after-text"} {
		script("restore", name+".tar.gz", name).exits(0)
		if s.read(name+"/tokens.json") != s.read("data/tokens.json") {
			t.Errorf("%s has other tokens", name)
		}
	}
}
