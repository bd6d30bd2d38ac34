package service

import (
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/nestling/nestling/server/pool"
)

const (
	maxPools    = 1000
	maxPoolName = 128
)

// Pools are a service's pools by name. The zero value is empty and ready.
type Pools struct {
	mu     sync.Mutex
	byName map[string]*pool.Pool
	closed bool
}

// Find makes a pool when it is first named, so a run and its workers can come
// in either order.
func (p *Pools) Find(name string) (*pool.Pool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.byName[name] != nil:
		return p.byName[name], nil
	case p.closed:
		return nil, pool.ErrClosed
	case name == "" || utf8.RuneCountInString(name) > maxPoolName:
		return nil, fmt.Errorf("a pool's name has 1 to %d characters", maxPoolName)
	case len(p.byName) >= maxPools:
		return nil, errors.New("the service has as many pools as it can; use the name of one of them")
	case p.byName == nil:
		p.byName = map[string]*pool.Pool{}
	}
	p.byName[name] = pool.New()
	return p.byName[name], nil
}

// Close closes every pool.
func (p *Pools) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, workers := range p.byName {
		workers.Close()
	}
}
