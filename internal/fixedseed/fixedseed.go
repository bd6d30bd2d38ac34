// Package fixedseed makes property tests draw the same cases every time. A test
// package that uses rapid imports it for that effect. To try other cases, set
// RAPID_SEED or -rapid.seed, where 0 picks a seed at random.
package fixedseed

import (
	"cmp"
	"flag"
	"os"

	_ "pgregory.net/rapid" // It defines the flag.
)

func init() {
	err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1"))
	if err != nil {
		panic(err)
	}
}
