package chains

import (
	"encoding/binary"
	"math"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

// Packed is the rows of MultiNest's chain as little-endian doubles, which a client
// library reads far faster than text. The whole posterior comes first, and then each
// mode, unless one has all the samples. A row of zeros ends each table.
func Packed(path string, source *posterior.Source) owned.File {
	return tableFile(path, source, func(t *textWriter) {
		put := func(values ...float64) {
			t.digits = t.digits[:0]
			for _, value := range values {
				t.digits = binary.LittleEndian.AppendUint64(t.digits, math.Float64bits(value))
			}
			_, _ = t.Write(t.digits)
		}
		table := func(samples []sampler.Sample, best int) {
			t.eachRow(samples, best, func(weight, deviance float64, row []float64) {
				put(weight, deviance)
				put(row...)
			})
			put(make([]float64, 2+len(source.Columns))...)
		}
		samples := source.Result.Samples
		table(samples, source.Result.Best)
		if modes := source.ByMode(); len(modes) != 1 || len(modes[0]) < len(samples) {
			for m, members := range modes {
				table(resample.At(samples, members), source.Result.Modes[m].Best)
			}
		}
	})
}
