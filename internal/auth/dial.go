package auth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// Dial prepares a connection to HOST:PORT, which is made on first use. It uses
// TLS unless the host is loopback or Plaintext is set, so a token never crosses
// an untrusted network in the clear.
func (o Options) Dial(address string, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	return o.dial(address, address, pingInterval, extra...)
}

// DialWorker is like Dial, for a server that may have gRPC's default policy on
// pings. Its address was looked up from name, which is the HOST:PORT that a
// certificate has to match.
func (o Options) DialWorker(address, name string, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	return o.dial(address, name, workerPingInterval, extra...)
}

func (o Options) dial(address, name string, ping time.Duration, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address; give HOST:PORT, such as 127.0.0.1:7000", address)
	}
	config, err := o.clientTLS()
	if err != nil {
		return nil, err
	}
	// TCP's own probes find a dead host, and no gRPC server counts them.
	const probes = 4
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: pingInterval, Interval: pingTimeout / probes, Count: probes}}
	transport := insecure.NewCredentials()
	switch {
	case o.CAFile != "":
		transport = credentials.NewTLS(config)
	case o.Plaintext:
	case host == "" || strings.EqualFold(host, "localhost") || onThisMachine(host):
		dialer.Control = stayOnThisMachine
	default:
		transport = credentials.NewTLS(config)
	}
	token, err := givenToken(o.Token, o.TokenFile)
	if err != nil {
		return nil, err
	}
	if o.guard != nil {
		extra = append(extra, grpc.WithChainUnaryInterceptor(o.guard.refuseRevoked(token)))
	}
	secret := &bearer{}
	if token != "" {
		secret.token.Store(&token)
	}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, 3*time.Second
	return grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithAuthority(name),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", address) }),
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(secret),
		grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: pingTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: ping, Timeout: pingTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes), grpc.MaxCallSendMsgSize(MaxMessageBytes)),
	}, extra...)...)
}

// onThisMachine counts 0.0.0.0 and :: too, since dialling them reaches loopback.
func onThisMachine(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

// stayOnThisMachine holds even if a resolver sends "localhost" elsewhere.
func stayOnThisMachine(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); host != "" && !onThisMachine(host) {
		return fmt.Errorf("%s is not loopback", host)
	}
	return nil
}

// bearer sends the token. It looks for the default file at each call until it
// finds it, since a worker may start before the server that makes it.
type bearer struct{ token atomic.Pointer[string] }

func (b *bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b.token.Load() == nil {
		path, err := DefaultTokenFile()
		if err != nil {
			return nil, nil // With no home folder there is no default token.
		}
		token, err := readToken(path, true)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, status.Error(codes.Unauthenticated, err.Error())
		}
		b.token.Store(&token)
	}
	return map[string]string{"authorization": "Bearer " + *b.token.Load()}, nil
}

// RequireTransportSecurity is false because dial has made that choice.
func (*bearer) RequireTransportSecurity() bool { return false }

// Explain puts the error of a call into words for a user, with the remedy if the
// two ends disagree about TLS.
func Explain(err error) string {
	message := status.Convert(err).Message()
	switch {
	case status.Code(err) == codes.DeadlineExceeded:
		return "it did not answer in time"
	case strings.Contains(message, "connection refused"):
		return "connection refused; check that it is running and that the port is right"
	case strings.Contains(message, "does not look like a TLS handshake"):
		return "it does not use TLS; give it a certificate, or pass --plaintext if the network is trusted"
	case strings.Contains(message, "x509:"):
		return explainCertificate(message)
	case strings.Contains(message, "remote error: tls:"):
		return message + "; show a certificate that it trusts, with --tls-cert and --tls-key"
	case strings.Contains(message, "server preface"), strings.Contains(message, "broken pipe"):
		return message + "; if it uses TLS, pass --tls-ca, and for mutual TLS --tls-cert and --tls-key"
	}
	return message
}

// lackedName matches the ways in which crypto/x509 says that a name is not in a certificate.
var lackedName = regexp.MustCompile(`x509: (?:certificate is valid for .*, (?:not|but none matched)|cannot validate certificate for|.* but wanted to match) ([^\s"]+)`)

func explainCertificate(message string) string {
	switch lacked := lackedName.FindStringSubmatch(message); {
	case lacked != nil:
		return fmt.Sprintf("its certificate lacks the name %s (%s); connect by a name that it has, or run nestling certificate again with all of its names and this one", lacked[1], lacked[0])
	case strings.Contains(message, "unknown authority"):
		return message + "; --tls-ca has to name the ca.pem of the authority that signed its certificate"
	case strings.Contains(message, "expired"):
		return message + "; check the clocks, or renew it with nestling certificate"
	}
	return message + "; make it a new one with nestling certificate"
}
