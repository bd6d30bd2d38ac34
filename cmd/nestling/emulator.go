package main

import (
	"errors"

	"github.com/nestling/nestling/internal/runfile"
	"github.com/nestling/nestling/server/pool"
)

// startEmulator makes a saved emulator the pool's worker.
func startEmulator(*pool.Pool, *runfile.File, int) error {
	return badInput(errors.New("a saved emulator cannot be read by this version of nestling"))
}
