package auth

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newUser(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv(TokenVariable, "")
}

type describer struct {
	pb.UnimplementedLikelihoodServer
}

func (describer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return &pb.DescribeResponse{}, nil
}

func serve(t *testing.T, listen func(string) (*Server, error)) string {
	server, err := listen("127.0.0.1:0")
	must(t, err)
	pb.RegisterLikelihoodServer(server, describer{})
	done := make(chan error)
	go func() { done <- server.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })
	return server.Addr()
}

// try makes a unary call, a streaming call and a health check.
func try(t *testing.T, options Options, address string, extra ...grpc.DialOption) (unary, streaming, health error) {
	conn, err := options.Dial(address, extra...)
	must(t, err)
	defer conn.Close()
	_, unary = pb.NewLikelihoodClient(conn).Describe(t.Context(), &pb.DescribeRequest{})
	stream, streaming := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	if streaming == nil {
		_ = stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}})
		_, streaming = stream.Recv()
	}
	_, health = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "nestling.v1.Likelihood"})
	return unary, streaming, health
}

func wantAccess(t *testing.T, options Options, address string, want codes.Code) {
	t.Helper()
	if unary, streaming, health := try(t, options, address); status.Code(unary) != want || status.Code(streaming) != want || health != nil {
		t.Errorf("unary: %v; streaming: %v; health: %v; want %v, and health open", unary, streaming, health, want)
	}
}

func TestServiceMakesAPrivateToken(t *testing.T) {
	newUser(t)
	address := serve(t, Options{}.ListenService)
	path, _ := DefaultTokenFile()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the token file is %v, %v; want mode 600", info, err)
	}
	wantAccess(t, Options{}, address, codes.OK)
	wantAccess(t, Options{}, serve(t, Options{}.ListenService), codes.OK)
	wantAccess(t, Options{Token: "guess"}, address, codes.Unauthenticated)

	must(t, os.Chmod(path, 0o644))
	if _, err := (Options{}).ListenService("127.0.0.1:0"); err == nil {
		t.Error("a token that others can read was used")
	}
	newUser(t)
	wantAccess(t, Options{}, address, codes.Unauthenticated)
}

func TestGivenTokenReplacesTheDefault(t *testing.T) {
	newUser(t)
	t.Setenv(TokenVariable, "secret")
	address := serve(t, Options{}.ListenService)
	t.Setenv(TokenVariable, "")
	wantAccess(t, Options{}, address, codes.Unauthenticated)
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("secret\r\n"), 0o600))
	wantAccess(t, Options{TokenFile: file}, address, codes.OK)

	must(t, os.WriteFile(file, []byte("\n"), 0o600))
	if _, err := (Options{TokenFile: file}).ListenService("127.0.0.1:0"); err == nil {
		t.Error("an empty token file left the worker open")
	}
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	newUser(t)
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := (Options{Token: "secret"}).ListenService(address); err == nil || !strings.Contains(err.Error(), "--plaintext") {
			t.Errorf("%s: error = %v, want one that names --plaintext", address, err)
		}
	}
}

func TestNoPlaintextBeyondLoopbackUnlessTrusted(t *testing.T) {
	newUser(t)
	address := serve(t, Options{Token: "secret"}.ListenService)
	// The name stands for another machine, but the connection goes to the test's server.
	here := grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return net.Dial("tcp", address) })
	if err, _, _ := try(t, Options{Token: "secret"}, "far.test:7000", here); !strings.Contains(Explain(err), "--plaintext") {
		t.Errorf("error = %v, want a refusal to go without TLS", err)
	}
	err, _, _ := try(t, Options{Token: "secret", Plaintext: true}, "far.test:7000", here)
	must(t, err)
}

// certified has a new certificate, which is its own authority.
func certified(t *testing.T) Options {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	options := Options{CertFile: filepath.Join(t.TempDir(), "cert.pem"), KeyFile: filepath.Join(t.TempDir(), "key.pem")}
	must(t, os.WriteFile(options.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(options.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return options
}

func TestTLS(t *testing.T) {
	newUser(t)
	options := certified(t)
	address := serve(t, options.ListenService)
	wantAccess(t, Options{CAFile: options.CertFile}, address, codes.OK)
	if err, _, _ := try(t, Options{}, address); status.Code(err) != codes.Unavailable {
		t.Errorf("without TLS: error = %v, want no connection", err)
	}
}

func TestMutualTLS(t *testing.T) {
	newUser(t)
	server, member, stranger := certified(t), certified(t), certified(t)
	server.ClientCAFile, member.CAFile, stranger.CAFile = member.CertFile, server.CertFile, server.CertFile
	address := serve(t, server.ListenService)
	wantAccess(t, member, address, codes.OK)
	for _, options := range []Options{stranger, {CAFile: server.CertFile}} {
		if err, _, _ := try(t, options, address); status.Code(err) != codes.Unavailable {
			t.Errorf("%+v: error = %v, want no connection", options, err)
		}
	}
	member.Token = "guess"
	wantAccess(t, member, address, codes.Unauthenticated)
}

func TestLedgerRefusesWhatWouldConfuseTokens(t *testing.T) {
	ledger, secret := Ledger(t.TempDir()), rand.Text()
	jobs := Grant{Name: "jobs", Role: Worker}
	must(t, ledger.Add(jobs, secret))
	must(t, ledger.Add(jobs, secret))
	for _, test := range []struct {
		grant        Grant
		secret, want string
	}{
		{jobs, rand.Text(), "already a token"},
		{Grant{Name: "jobs", Role: Admin}, secret, "already the worker token"},
		{Grant{Name: "alice", Role: User}, "short", "at least 16"},
		{Grant{Name: "alice", Role: "root"}, rand.Text(), "no role"},
		{Grant{Name: "a/b", Role: User}, rand.Text(), "small letters"},
		{Grant{Name: "alice", Role: User, Owner: "admin"}, rand.Text(), "another name"},
	} {
		if err := ledger.Add(test.grant, test.secret); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: error = %v, want %q", test.grant, err, test.want)
		}
	}
	must(t, ledger.Revoke("jobs"))
	if err := ledger.Add(jobs, secret); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("adding a revoked secret: error = %v", err)
	}
}
