package tests

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestTokensOnAFullDisk(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(s.path("data"), 0o700))
	if err := syscall.Mount("none", s.path("data"), "tmpfs", 0, "size=256k"); err != nil {
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { s.must(syscall.Unmount(s.path("data"), syscall.MNT_DETACH)) })
	w := s.serveHTTP()
	alice, bob := w.grant("alice", "user"), w.grant("bob", "user")
	token := func(args ...string) *process { return s.start(append([]string{"token", "--data", "data"}, args...)...) }
	if os.WriteFile(s.path("data/filler"), make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	token("create", "alice", "--file", "alice").exits(0)
	token("sync", "alice", "--file", "alice").exits(0)
	token("revoke", "alice").exits(0)
	w.get("/api/runs", alice, http.StatusUnauthorized)
	w.get("/api/runs", bob, http.StatusOK)
	token("sync", "alice", "--file", "alice").exits(0).says("stays revoked")

	s.must(os.Remove(s.path("data/filler")))
	carol := w.grant("carol", "user")
	w.get("/api/runs", carol, http.StatusOK)
	w.get("/api/runs", alice, http.StatusUnauthorized)
	if files := s.listing("data"); strings.Contains(files, "revoked") {
		t.Errorf("the revocation has not been moved into the ledger:\n%s", files)
	}
}

func TestTokensAndTheAuthorityNeedNoLocks(t *testing.T) {
	s := newSite(t)
	start := s.withoutLocks()
	var rivals []*process
	for i := range 4 {
		name := fmt.Sprint("user", i)
		rivals = append(rivals, start("token", "create", name, "--data", "data"), start("certificate", "authority", name, "localhost"))
	}
	for _, p := range rivals {
		p.exits(0)
	}
	list := start("token", "list", "--data", "data").exits(0).stdout.String()
	for i := range 4 {
		if name := fmt.Sprint("user", i); !strings.Contains(list, name) || s.read(name+"/ca.pem") != s.read("authority/ca.pem") {
			t.Errorf("%s lost its token, or has another authority:\n%s", name, list)
		}
	}
}

func TestSecondSlurmJobChangesNothing(t *testing.T) {
	s := newSite(t)
	s.needs("bash")
	s.withoutLocks()
	s.must(os.Mkdir(s.path("bin"), 0o700))
	s.must(os.WriteFile(s.path("bin/srun"), []byte("#!/bin/sh\nshift 3\nexec \"$@\"\n"), 0o700))
	s.write("run.yaml", box+"likelihood: {pool: any}\nseed: 1\n"+roughTarget)
	job := func(id string) *process {
		return s.startProgram(s.path("nolocks"), "env", "PATH="+s.path("bin")+":"+binaries+":"+os.Getenv("PATH"), "SLURM_JOB_ID="+id, "NESTLING_HOST=localhost",
			"bash", s.checkout("deploy/slurm/nestling.sbatch"), "run.yaml", "likelihood", "-record", "calls", "-gate", "gate", "gauss")
	}
	s.allow(100)
	first := job("1")
	first.awaits("watching run")
	s.awaitCalls(100)
	kept := func() string {
		return s.listing("run.service/tokens.json", "run.service/workers.token", ".config/nestling/slurm")
	}
	before := kept()
	job("2").exits(1).says("another nestling serve is using run.service")
	if log := s.read("run.service/serve.log"); kept() != before || !strings.Contains(log, " url=") || strings.Contains(log, "another") || strings.Contains(s.listing("run.service"), "serve-2") {
		t.Errorf("the second job changed\n%s\ninto\n%s\n%s", before, kept(), log)
	}
	s.allow(1 << 30)
	first.exits(0, 3) // Its window follows the load, so it is not the same draw every time.
}

func TestSecretsAreClosedToOthers(t *testing.T) {
	s := newSite(t)
	s.startProgram("sh", "-c", "umask 022; nestling token create host2 --role worker >worker.token && nestling backup - >piped && nestling backup named").exits(0)
	for _, name := range []string{"worker.token", "piped", "named"} {
		s.hasMode(name, 0o600)
	}
	if exec.Command("git", "rev-parse").Run() != nil {
		t.Skip("this is no git checkout")
	}
	for _, name := range []string{"worker.token", "backup.tar.gz", ".env", "tls/server.key"} {
		if err := exec.Command("git", "check-ignore", "--quiet", "../"+name).Run(); err != nil {
			t.Errorf("git would add %s: %v", name, err)
		}
	}
}
