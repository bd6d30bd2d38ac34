package report

import (
	"bytes"

	"github.com/nestling/nestling/report/corner"
)

// CornerPNG draws the corner plot of all parameters in memory.
func CornerPNG(run Run) ([]byte, error) {
	if !run.hasSamples() {
		return nil, ErrNoSamples
	}
	figure, err := corner.New(run.source(), nil)
	if err != nil {
		return nil, err
	}
	var png bytes.Buffer
	err = figure.Write(&png, "png")
	return png.Bytes(), err
}
