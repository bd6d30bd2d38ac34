package auth

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
)

// MaxMessageBytes is the largest gRPC message, in either direction.
const MaxMessageBytes = 64 << 20

const (
	// maxCalls is how many calls one connection carries at once; more wait. It
	// leaves room for the largest worker.
	maxCalls       = 8192
	maxHeaderBytes = 16 << 10
	// bufferBytes is an eighth of gRPC's default, which would be most of what an
	// idle worker costs a service.
	bufferBytes = 4 << 10
	// windowBytes is fixed, since gRPC sizes a window by sending a ping with each
	// message, which doubles the packets of a call.
	windowBytes = 4 << 20
)

// A peer that is silent for the sum of these is taken for dead.
const (
	pingInterval = 15 * time.Second
	pingTimeout  = 20 * time.Second
)

// workerPingInterval is longer than five minutes, since by default gRPC's servers
// hang up on a client that pings more often (grpc/doc/keepalive.md).
const workerPingInterval = 6 * time.Minute

// Options are the security settings of a server or a dialer. The zero value is
// safe, and is all that one user needs on one machine.
type Options struct {
	// Token is the shared secret. If it is empty, the token comes from TokenFile,
	// else from NESTLING_TOKEN, else from DefaultTokenFile.
	Token     string
	TokenFile string
	// CertFile and KeyFile, in PEM, make a server use TLS. A dialer shows them to
	// a server that asks.
	CertFile, KeyFile string
	// ClientCAFile, in PEM, makes a server take only peers whose certificates these
	// have signed. They still need a token.
	ClientCAFile string
	// CAFile, in PEM, holds the certificates that a dialer trusts in place of the
	// system's. It makes the dialer use TLS on loopback too.
	CAFile string
	// Plaintext says that the network is trusted, so TLS is not required.
	Plaintext bool

	guard *Keyring // See Guard.
}

// ServerFlags adds the flags of a command that listens.
func (o *Options) ServerFlags(flags *pflag.FlagSet) {
	o.commonFlags(flags)
	flags.StringVar(&o.ClientCAFile, "tls-client-ca", "", "take only peers whose certificates were signed by those in this PEM `file`")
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
		flags.StringVar(&o.CertFile, "tls-cert", "", "PEM `file` with this end's certificate, to serve TLS or for mutual TLS")
		flags.StringVar(&o.KeyFile, "tls-key", "", "PEM `file` with the key of --tls-cert")
	}
}

// Server is a gRPC server with health and reflection, bound to its address.
// Register services on it, then call Run.
type Server struct {
	*grpc.Server
	listener net.Listener
	health   *health.Server
}

// ListenService binds a server that needs a token, on loopback too. If none is
// set, it uses the one in DefaultTokenFile, which it makes if need be.
func (o Options) ListenService(address string) (*Server, error) {
	if _, err := o.ServerTLS(address); err != nil { // Before a token is made.
		return nil, err
	}
	token, err := o.ownToken()
	if err != nil {
		return nil, err
	}
	return o.Listen(address, &Keyring{operator: digestOf(token), log: slog.Default()})
}

// Listen binds a server that takes the tokens of keys, each as far as its role allows.
func (o Options) Listen(address string, keys *Keyring) (*Server, error) {
	local, err := resolve(address)
	if err != nil {
		return nil, err
	}
	options := append(keys.serverOptions(),
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.MaxSendMsgSize(MaxMessageBytes),
		grpc.MaxConcurrentStreams(maxCalls),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(pingTimeout),
		grpc.ReadBufferSize(bufferBytes),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 3, PermitWithoutStream: true}),
	)
	if config, err := o.ServerTLS(address); err != nil {
		return nil, err
	} else if config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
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
