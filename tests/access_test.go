package tests

import (
	"os"
	"strings"
	"testing"
)

func (s site) hasMode(name string, want os.FileMode) {
	s.Helper()
	info, err := os.Stat(s.path(name))
	if s.must(err); info.Mode().Perm() != want {
		s.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
	}
}

func TestCertificates(t *testing.T) {
	s := newSite(t)
	s.needs("openssl", "bash")
	s.startProgram("sh", "-c", `umask 077; exec "$0" authority tls head.example.org 127.0.0.1 ::1`, s.checkout("deploy/make-certificate")).exits(0)
	s.startProgram("openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-verify_ip", "127.0.0.1", "-CAfile", "tls/ca.pem", "tls/server.pem").exits(0)
	s.start("certificate", "authority", "alice", "--client", "alice").exits(0)
	s.startProgram("openssl", "verify", "-x509_strict", "-purpose", "sslclient", "-CAfile", "alice/ca.pem", "alice/alice.pem").exits(0)
	for name, mode := range map[string]os.FileMode{"tls": 0o755, "tls/ca.pem": 0o644, "tls/server.key": 0o600, "authority/ca.key": 0o600} {
		s.hasMode(name, mode)
	}
	address := s.serve(anyPort, "--tls-cert", "tls/server.pem", "--tls-key", "tls/server.key", "--tls-client-ca", "tls/ca.pem").address()
	runs := func(address string) *process {
		return s.start("runs", "--server", address, "--tls-ca", "alice/ca.pem", "--tls-cert", "alice/alice.pem", "--tls-key", "alice/alice.key")
	}
	runs(address).exits(0)
	if p := runs(strings.Replace(address, "127.0.0.1", "localhost", 1)).exits(1).says("lacks the name localhost"); strings.Contains(p.stderr.String(), "--tls-ca") {
		t.Errorf("it advises a flag that was given: %s", &p.stderr)
	}

	before := s.listing("tls")
	s.start("certificate", "authority", "tls", "head:7433").exits(2).says("no port")
	s.start("certificate", "authority", "tls", "--client", "ca").exits(2)
	s.start("certificate", "another", "tls", "localhost").exits(1).says("not from this authority")
	if s.listing("tls") != before {
		t.Error("a refused command changed the certificates")
	}
}

func TestAuthorityWithoutKeyUsageStillSigns(t *testing.T) {
	s := newSite(t)
	s.needs("openssl")
	s.must(os.Mkdir(s.path("authority"), 0o700))
	s.startProgram("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=nestling authority",
		"-days", "3650", "-keyout", "authority/ca.key", "-out", "authority/ca.pem").exits(0)
	s.write("handed-out.pem", s.read("authority/ca.pem"))
	for range 2 { // The second is a renewal.
		s.start("certificate", "authority", "tls", "localhost").exits(0)
	}
	s.startProgram("openssl", "verify", "-x509_strict", "-CAfile", "tls/ca.pem", "tls/server.pem").exits(0)
	address := s.serve(anyPort, "--tls-cert", "tls/server.pem", "--tls-key", "tls/server.key").address()
	s.start("runs", "--server", strings.Replace(address, "127.0.0.1", "localhost", 1), "--tls-ca", "handed-out.pem").exits(0)
	s.start("runs", "--server", address, "--tls-ca", "handed-out.pem").exits(1).says("lacks the name 127.0.0.1")
}

func TestRotationReplacesOnlyTheTokensOwnFile(t *testing.T) {
	s := newSite(t)
	s.start("token", "create", "bob", "--file", "bob").exits(0)
	s.write("notes", "not a secret of bob's")
	s.start("token", "rotate", "bob", "--file", "notes").exits(2).says("holds no secret")
	s.start("token", "rotate", "nobody").exits(2).says("no token")
	s.start("token", "sync", "bob", "--role", "admin", "--file", "notes").exits(2).says("already a token")
	if s.read("notes") != "not a secret of bob's" {
		t.Error("a file was replaced")
	}
}

func TestRevokingEndsCallsToListeningWorkers(t *testing.T) {
	s := newSite(t)
	s.start("token", "create", "workers", "--role", "worker", "--data", "data", "--file", "secret").exits(0)
	worker := s.start("worker", "--listen", anyPort, "--token-file", "secret", "--", "likelihood", "gauss").address()
	s.start("token", "revoke", "workers", "--data", "data").exits(0)
	s.serve(anyPort, "--pool", "called="+worker, "--pool-token-file", "secret").awaits("has been revoked")
}

func TestFlagsComeFromTheEnvironment(t *testing.T) {
	s := newSite(t)
	s.startProgram("env", "NESTLING_SERVE_MAX_RUNS=many", "nestling", "serve").exits(2).says("NESTLING_SERVE_MAX_RUNS")
	s.startProgram("env", "NESTLING_SERVE_POOL=a=127.0.0.1:1 b", "nestling", "serve").exits(2).says(`--pool is "b"`)
	s.startProgram("env", "NESTLING_WORKER_SERVER=localhost:1", "nestling", "worker", "--listen", anyPort, "true").exits(2).says("the environment sets NESTLING_WORKER_SERVER")
	// A flag wins, an empty variable is unset, and those that have no command in their name mean nothing here.
	s.startProgram("env", "NESTLING_SERVE_LISTEN=nowhere", "NESTLING_SERVE_DATA=chosen", "NESTLING_SERVE_DRAIN=", "NESTLING_POOL=x", "NESTLING_DATA=x",
		"nestling", "serve", "--listen", anyPort).awaits("data=chosen")
}

func TestWorkerIsHealthyOnlyInItsPool(t *testing.T) {
	s := newSite(t)
	address, health := "127.0.0.1:"+s.reservePort(), "127.0.0.1:"+s.reservePort()
	awaitHealth := func(status int, words string) {
		s.until("a health check", func() bool {
			check := s.start("health", "--server", health).exits(0, 1)
			return check.command.ProcessState.ExitCode() == status && strings.Contains(check.stderr.String(), words)
		})
	}
	server := s.serve(address)
	s.start("health", "--server", health).exits(1)
	s.start("worker", "--server", address, "--pool", "p", "--health", health, "--", "likelihood", "gauss")
	awaitHealth(0, "")
	server.kill()
	awaitHealth(1, "not in its pool")
}
