package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
)

const (
	// PrivatePrefix starts the name of a pool that is never shared, even an admin's.
	PrivatePrefix = "private/"

	maxPools    = 1000 // Of one owner, and of the shared ones.
	maxPoolName = 128
)

// poolKey gives each owner names of their own, so nobody can take, or learn of,
// another's. A shared pool has no owner.
type poolKey struct{ owner, name string }

// pools holds each pool for as long as a worker, a run or the operator uses it.
type pools struct {
	mu     sync.Mutex
	byKey  map[poolKey]*usedPool
	counts map[string]int // By owner.
}

type usedPool struct {
	*pool.Pool
	users int
}

func checkPoolName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxPoolName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return status.Errorf(codes.InvalidArgument, "a pool's name has 1 to %d printable characters", maxPoolName)
	}
	return nil
}

// use makes a pool when it is first named, so a run and its workers can come in
// either order.
func (p *pools) use(key poolKey) (workers *pool.Pool, release func(), err error) {
	if err := checkPoolName(key.name); err != nil {
		return nil, nil, err
	}
	if key.owner == "" && strings.HasPrefix(key.name, PrivatePrefix) {
		return nil, nil, status.Errorf(codes.PermissionDenied, "a shared pool's name cannot start with %q; use a token that has an owner", PrivatePrefix)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	used := p.byKey[key]
	if used == nil {
		if p.counts[key.owner] >= maxPools {
			return nil, nil, status.Errorf(codes.ResourceExhausted, "%d pools are in use, which is the limit; use the name of one of them", maxPools)
		}
		used = &usedPool{Pool: pool.New()}
		p.byKey[key] = used
		p.counts[key.owner]++
	}
	used.users++
	return used.Pool, func() {
		p.mu.Lock()
		used.users--
		unused := used.users == 0
		if unused {
			delete(p.byKey, key)
			p.counts[key.owner]--
		}
		p.mu.Unlock()
		if unused {
			used.Close()
		}
	}, nil
}

// workers counts those of all pools.
func (p *pools) workers() (total int) {
	p.mu.Lock()
	all := slices.Collect(maps.Values(p.byKey))
	p.mu.Unlock()
	for _, used := range all {
		workers, _ := used.Size()
		total += workers
	}
	return total
}

// choose waits for a worker in the owner's pool of that name or in the shared one,
// and prefers the owner's. It reports false if ctx ends first.
func (p *pools) choose(ctx context.Context, owner, name string) (poolKey, bool) {
	for ticks := time.Tick(50 * time.Millisecond); ; {
		for _, key := range []poolKey{{owner, name}, {"", name}} {
			p.mu.Lock()
			used := p.byKey[key]
			p.mu.Unlock()
			if used == nil {
				continue
			}
			if workers, _ := used.Size(); workers > 0 {
				return key, true
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return poolKey{}, false
		}
	}
}

// workersServer puts a worker into a pool of its token's owner. Only the
// operator's workers serve everybody, since a worker sees points and decides values.
func (s *Service) workersServer() pb.WorkersServer {
	return pool.NewWorkersServerFor(func(ctx context.Context, name string) (*pool.Pool, func(), error) {
		p := auth.Caller(ctx)
		key := poolKey{p.Owner, name}
		if p.Role == auth.Admin && !strings.HasPrefix(name, PrivatePrefix) {
			key.owner = ""
		}
		workers, release, err := s.pools.use(key)
		if err != nil {
			return nil, nil, err
		}
		log := s.log.With("pool", name, "owner", key.owner, "token", p.Name)
		log.Debug("worker joined")
		return workers, func() {
			log.Debug("worker left")
			release()
		}, nil
	})
}

// SharedPool is for the operator to add workers to. It lasts until release is called.
func (s *Service) SharedPool(name string) (workers *pool.Pool, release func(), err error) {
	return s.pools.use(poolKey{name: name})
}
