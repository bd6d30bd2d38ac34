package nestling_test

import (
	"log"
	"os"
	"testing"
)

// TestMain keeps the tests away from the user's own token.
func TestMain(m *testing.M) {
	if err := os.Setenv("NESTLING_TOKEN", "for tests"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
