package auth

import (
	"context"
	"slices"
	"strings"
)

// Role is what a token allows.
type Role string

// The roles of tokens.
const (
	// Admin sees and controls everything. Its workers join the shared pools.
	Admin Role = "admin"
	// User has runs and pools of its own, and may send runs to the shared pools.
	User Role = "user"
	// Worker can only join pools: its owner's, or with no owner the shared ones.
	Worker Role = "worker"
	// Metrics can only read the metrics.
	Metrics Role = "metrics"
)

// Principal is the holder of a token. The zero value may do nothing.
type Principal struct {
	Name string // Of the token.
	Role Role
	// Owner is whose runs and pools these are. Several tokens may have one owner.
	Owner string

	valid context.Context // Ends when the token is revoked. Nil if it cannot be.
}

// Operator holds the token that a server was started with.
var Operator = Principal{Name: "admin", Role: Admin, Owner: "admin"}

// HasRuns reports whether p may make, read and control runs at all.
func (p Principal) HasRuns() bool { return p.Role == Admin || p.Role == User }

// Controls reports whether p may read and control what belongs to owner.
func (p Principal) Controls(owner string) bool {
	return p.Role == Admin || p.Role == User && p.Owner == owner
}

// ReadsMetrics reports whether p may read the metrics, which cover everybody's runs.
func (p Principal) ReadsMetrics() bool { return p.Role == Admin || p.Role == Metrics }

// WhileValid returns a context that also ends when p's token is revoked.
func (p Principal) WhileValid(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if p.valid == nil {
		return ctx, cancel
	}
	release := context.AfterFunc(p.valid, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}

// mayCall refuses whatever it does not know, so a new service starts out closed.
func (p Principal) mayCall(method string) bool {
	service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	return p.HasRuns() || p.Role == Worker && slices.Contains([]string{
		"nestling.v1.Workers", "grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection",
	}, service)
}

type principalKey struct{}

// Caller is who made the gRPC call that ctx belongs to.
func Caller(ctx context.Context) Principal {
	p, _ := ctx.Value(principalKey{}).(Principal)
	return p
}

// BearerToken is the token in the value of an Authorization header, or "".
func BearerToken(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}
