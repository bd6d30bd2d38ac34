package server

import "context"

// interruptibly returns what work does, or as soon as ctx ends. It is for reading and
// computing that cannot be interrupted and changes nothing, so may be left behind.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer recoverAs(&err)
		value, err = work()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
