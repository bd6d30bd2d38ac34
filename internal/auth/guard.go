package auth

import (
	"context"

	"google.golang.org/grpc"
)

// Guard returns options whose connections stop working when their token is revoked
// in k. A worker that listens knows no ledger, so its caller has to enforce one.
func (k *Keyring) Guard(o Options) Options {
	o.guard = k
	return o
}

func (k *Keyring) refuseRevoked(token string) grpc.UnaryClientInterceptor {
	digest := digestOf(token)
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if k.isRevoked(digest) {
			return errRevoked
		}
		err := invoke(ctx, method, request, reply, conn, options...)
		if k.isRevoked(digest) {
			return errRevoked // An answer that came too late is not to be trusted either.
		}
		return err
	}
}

func (k *Keyring) isRevoked(digest string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.revoked[digest]
}
