// Package corner draws corner plots.
package corner

import (
	"errors"
	"io"

	"github.com/nestling/nestling/internal/report/posterior"
)

// Formats lists the file formats.
func Formats() []string { return []string{"png", "pdf", "svg"} }

// Figure is a corner plot.
type Figure struct{ Notes []string }

// New lays out a plot.
func New(*posterior.Source, []string) (*Figure, error) { return &Figure{}, nil }

// Write encodes the plot.
func (*Figure) Write(io.Writer, string) error { return errors.New("corner: not built yet") }
