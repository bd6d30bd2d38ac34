package auth

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// ServeHealth answers health checks, and nothing else, for a worker that dials in.
// It needs neither a token nor TLS, so the address has to be loopback.
func ServeHealth(address string, inPool func() bool) (stop func(), err error) {
	local, err := resolve(address)
	if err != nil {
		return nil, err
	}
	if !local.IP.IsLoopback() {
		return nil, fmt.Errorf("--health is %q; give a loopback address, such as 127.0.0.1:7435", address)
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, err
	}
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, workerHealth{inPool: inPool})
	go server.Serve(listener) //nolint:errcheck // If it fails, so do the checks.
	return server.Stop, nil
}

type workerHealth struct {
	grpc_health_v1.UnimplementedHealthServer
	inPool func() bool
}

func (h workerHealth) Check(context.Context, *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	if !h.inPool() {
		return nil, status.Error(codes.Unavailable, "the worker is not in its pool; its log says why")
	}
	return &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}, nil
}
