package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
)

// MaxMessageBytes is the largest gRPC message, in either direction.
const MaxMessageBytes = 64 << 20

// A peer that is silent for the sum of these is taken for dead.
const (
	pingInterval = 15 * time.Second
	pingTimeout  = 20 * time.Second
)

// Options are the security settings of a server or a dialer. The zero value is
// safe, and is all that one user needs on one machine.
type Options struct {
	// Token is the shared secret. If it is empty, the token comes from TokenFile,
	// else from NESTLING_TOKEN, else from DefaultTokenFile.
	Token     string
	TokenFile string
	// CertFile and KeyFile, in PEM, make a server use TLS.
	CertFile, KeyFile string
	// CAFile, in PEM, holds the certificates that a dialer trusts in place of the
	// system's. It makes the dialer use TLS on loopback too.
	CAFile string
	// Plaintext says that the network is trusted, so TLS is not required.
	Plaintext bool
}

// ServerFlags adds the flags of a command that listens.
func (o *Options) ServerFlags(flags *pflag.FlagSet) {
	o.commonFlags(flags)
	flags.StringVar(&o.CertFile, "tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "PEM `file` with the key of --tls-cert")
}

// DialFlags adds the flags of a command that dials. A command may have both kinds.
func (o *Options) DialFlags(flags *pflag.FlagSet) {
	o.commonFlags(flags)
	flags.StringVar(&o.CAFile, "tls-ca", "", "connect with TLS, trusting the certificates in this PEM `file`")
}

func (o *Options) commonFlags(flags *pflag.FlagSet) {
	if flags.Lookup("token-file") == nil {
		flags.StringVar(&o.TokenFile, "token-file", "", "read the token from this `file`, not from $"+TokenVariable+" or the default file")
		flags.BoolVar(&o.Plaintext, "plaintext", false, "the network is trusted: do without TLS beyond loopback")
	}
}

// Server is a gRPC server with health and reflection, bound to its address.
// Register services on it, then call Run.
type Server struct {
	*grpc.Server
	listener net.Listener
	health   *health.Server
}

// ListenService binds a server that always needs a token. If none is set, it
// uses the one in DefaultTokenFile, which it makes if need be.
func (o Options) ListenService(address string) (*Server, error) { return o.listen(address, true) }

// ListenWorker is like ListenService, but on loopback it needs a token only if
// one is set.
func (o Options) ListenWorker(address string) (*Server, error) { return o.listen(address, false) }

func (o Options) listen(address string, alwaysToken bool) (*Server, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q (%w); give HOST:PORT, such as 127.0.0.1:7000", address, err)
	}
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.MaxSendMsgSize(MaxMessageBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 3, PermitWithoutStream: true}),
	}
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	case o.CertFile != "":
		transport, err := credentials.NewServerTLSFromFile(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("loading the TLS certificate: %w", err)
		}
		options = append(options, grpc.Creds(transport))
	case !local.IP.IsLoopback() && !o.Plaintext:
		return nil, fmt.Errorf("%q can be reached from other machines, so it needs TLS; "+
			"give --tls-cert and --tls-key, or --plaintext if the network is trusted", address)
	}
	token, err := givenToken(o.Token, o.TokenFile)
	if err == nil && token == "" && (alwaysToken || !local.IP.IsLoopback()) {
		token, err = ensureDefaultToken()
	}
	if err != nil {
		return nil, err
	}
	if token != "" {
		g := gate(sha256.Sum256([]byte(token)))
		options = append(options, grpc.ChainUnaryInterceptor(g.unary), grpc.ChainStreamInterceptor(g.stream))
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, err
	}
	s := &Server{Server: grpc.NewServer(options...), listener: listener, health: health.NewServer()}
	grpc_health_v1.RegisterHealthServer(s.Server, s.health)
	reflection.Register(s.Server)
	return s, nil
}

// Addr is the bound address, with the real port if port 0 was asked for.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Run serves until ctx ends, then cuts all connections and returns nil.
func (s *Server) Run(ctx context.Context) error {
	for name := range s.GetServiceInfo() {
		s.health.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	defer s.Stop()
	defer context.AfterFunc(ctx, s.Stop)()
	if err := s.Serve(s.listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// Close frees the address of a server, whether or not it has been run.
func (s *Server) Close() {
	s.Stop()
	s.listener.Close()
}

// gate holds the token's digest, so that a comparison takes the same time
// whatever the length of a guess.
type gate [sha256.Size]byte

func (g gate) admit(ctx context.Context, method string) error {
	if strings.HasPrefix(method, "/"+grpc_health_v1.Health_ServiceDesc.ServiceName+"/") {
		return nil
	}
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		scheme, token, _ := strings.Cut(values[0], " ")
		digest := sha256.Sum256([]byte(token))
		if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(digest[:], g[:]) == 1 {
			return nil
		}
	}
	return status.Error(codes.Unauthenticated, "the token is missing or wrong; set "+TokenVariable+" or --token-file to the server's token")
}

func (g gate) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := g.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

func (g gate) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := g.admit(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return handler(server, stream)
}
