package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedCodeIsCurrent(t *testing.T) {
	want, err := generate(t.Context(), "..")
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || string(got) != content {
			t.Errorf("%s is missing or out of date; run go generate ./proto/...", name)
		}
	}
	present, err := filepath.Glob(filepath.Join("..", folders, "*.pb.go"))
	if err != nil {
		t.Fatal(err)
	}
	if len(present) != len(want) {
		t.Errorf("%d generated files are present, want %d; delete those whose .proto is gone", len(present), len(want))
	}
}
