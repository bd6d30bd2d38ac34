package auth

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// MaxStreams is how many streams one token may have open. A worker has one.
const MaxStreams = 20_000

var errRevoked = status.Error(codes.Unauthenticated, "the token has been revoked")

// gate stands before every call of a server.
type gate struct {
	keys *Keyring

	mu      sync.Mutex
	streams map[string]int // By the token's name.
}

func (k *Keyring) serverOptions() []grpc.ServerOption {
	g := &gate{keys: k, streams: map[string]int{}}
	return []grpc.ServerOption{grpc.InTapHandle(g.admit), grpc.ChainUnaryInterceptor(g.unary), grpc.ChainStreamInterceptor(g.stream)}
}

// admit sees only the headers, so a stranger's message is never held in memory.
func (g *gate) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	if strings.HasPrefix(call.FullMethodName, "/"+grpc_health_v1.Health_ServiceDesc.ServiceName+"/") {
		return ctx, nil
	}
	var token string
	if values := call.Header.Get("authorization"); len(values) == 1 {
		token = BearerToken(values[0])
	}
	p, err := g.keys.Authenticate(token)
	if err != nil {
		return ctx, status.Error(codes.Unauthenticated, err.Error())
	}
	if !p.mayCall(call.FullMethodName) {
		return ctx, status.Errorf(codes.PermissionDenied, "the token %q has the role %s, which does not allow this; use a user's token", p.Name, p.Role)
	}
	return context.WithValue(ctx, principalKey{}, p), nil
}

func (g *gate) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (_ any, err error) {
	defer g.contain(info.FullMethod, &err)
	return handler(ctx, request)
}

func (g *gate) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	p := Caller(stream.Context())
	defer g.count(p, -1)
	if g.count(p, 1) > MaxStreams {
		return status.Errorf(codes.ResourceExhausted, "a token may have at most %d streams open", MaxStreams)
	}
	handle := func() (err error) {
		defer g.contain(info.FullMethod, &err)
		return handler(server, stream)
	}
	if p.valid == nil {
		return handle()
	}
	// A handler may be blocked on its peer. Returning ends the stream, and frees it.
	ended := make(chan error, 1)
	go func() { ended <- handle() }()
	select {
	case err := <-ended:
		return err
	case <-p.valid.Done():
		return errRevoked
	}
}

func (g *gate) count(p Principal, change int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.streams[p.Name] += change
	return g.streams[p.Name]
}

// contain keeps a panic to the call that caused it.
func (g *gate) contain(method string, err *error) {
	if cause := recover(); cause != nil {
		g.keys.log.Error("a call panicked", "method", method, "cause", cause, slog.String("stack", string(debug.Stack())))
		*err = status.Error(codes.Internal, "a fault in nestling ended the call; the server's log has the details")
	}
}
