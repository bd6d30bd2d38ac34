package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/chains"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/sampler/warm"
	"github.com/nestling/nestling/server/store"
)

// WarmStart is the earlier posterior that a new run starts from.
type WarmStart struct {
	warm.Start
	// Inherited is how many of the run's first points need no call at all.
	Inherited   int
	description string
}

func (o *WarmStart) String() string { return o.description }

// ReadWarmStart reads what start_from names, and is nil if the file names nothing.
func ReadWarmStart(ctx context.Context, file *runfile.File) (*WarmStart, error) {
	if file.StartFrom == "" {
		return nil, nil
	}
	return interruptibly(ctx, func() (*WarmStart, error) {
		samples, err := readSamples(ctx, file)
		if err != nil && ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			return nil, refuseStart(file, err)
		}
		warmStart, _ := place(samples, file)
		return warmStart, nil
	})
}

func refuseStart(file *runfile.File, cause error) error {
	return refusal{fmt.Errorf("cannot start from %s: %w", file.StartFrom, cause)}
}

func checkUnmapped(file *runfile.File) error {
	if slices.ContainsFunc(file.Params.Parameters(), prior.Parameter.Mapped) {
		return errors.New("the worker maps some priors, so nestling cannot place samples in them; give the priors in the run file")
	}
	return nil
}

func readSamples(ctx context.Context, file *runfile.File) (*chains.Chain, error) {
	if err := checkUnmapped(file); err != nil {
		return nil, err
	}
	path := strings.TrimSuffix(file.Path(file.StartFrom), string(filepath.Separator)+store.FileName)
	if _, err := os.Stat(filepath.Join(path, store.FileName)); err != nil {
		return chains.Read(path, file.Params.SampledNames())
	}
	earlier, err := Inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	return samplesOf(earlier, file.Params.SampledNames())
}

// samplesOf gives a run's samples of the named parameters.
func samplesOf(run report.Run, names []string) (*chains.Chain, error) {
	if run.Result == nil || len(run.Result.Samples) == 0 {
		return nil, report.ErrNoSamples
	}
	columns := run.Space.ColumnNames()
	places := make([]int, len(names))
	for j, name := range names {
		places[j] = slices.Index(columns, name)
	}
	if slices.Max(places) < 0 {
		return nil, fmt.Errorf("it has none of this run's parameters; its own are %.300s", strings.Join(columns, ", "))
	}
	history, derived := run.Sampled()
	samples := &chains.Chain{Exchangeable: summary.ComponentNames(run.Result.Exchangeable, func(j int) string { return columns[j] })}
	var row []float64
	for _, sample := range run.Result.Samples {
		row = run.Space.Columns(row, history.Point(sample.Number), derived(sample.Number))
		for _, place := range places {
			if place < 0 {
				samples.Values = append(samples.Values, math.NaN())
			} else {
				samples.Values = append(samples.Values, row[place])
			}
		}
		samples.Weights = append(samples.Weights, math.Exp(sample.LogWeight))
	}
	return samples, nil
}

// place puts samples in a run's unit cube, and says which rows lie within its prior.
func place(samples *chains.Chain, file *runfile.File) (warmStart *WarmStart, rows []int) {
	warmStart = &WarmStart{Start: warm.Start{Exchangeable: file.AxesOf(samples.Exchangeable)}}
	space, allows := file.Params, file.Allows()
	d := space.Dimensions()
	absent := map[int]bool{}
	var point []float64
	for i, weight := range samples.Weights {
		row := samples.Values[i*d:][:d]
		for j, value := range row {
			if math.IsNaN(value) {
				absent[j] = true
			}
		}
		var outside []int
		point, outside = space.Locate(point, row)
		space.Scatter(point, i)
		if outside != nil || weight == 0 || len(absent) == 0 && allows != nil && !allows(point) {
			continue
		}
		for j, value := range row {
			if math.IsNaN(value) {
				point[j] = value
			}
		}
		warmStart.Points, warmStart.LogWeights, rows = append(warmStart.Points, point...), append(warmStart.LogWeights, math.Log(weight)), append(rows, i)
	}
	warmStart.description = fmt.Sprintf("starting from %s, of whose %d samples %d lie within these priors", file.StartFrom,
		floats.Count(func(weight float64) bool { return weight > 0 }, samples.Weights), len(rows))
	if samples.Files > 1 {
		warmStart.description += fmt.Sprintf("; they come from %d files", samples.Files)
	}
	if samples.ByOrder {
		warmStart.description += "; it names no column, so they are taken in the run file's order"
	}
	for j, name := range space.SampledNames() {
		if absent[j] {
			warmStart.description += fmt.Sprintf("; it lacks %s, which starts from its prior", name)
		}
	}
	return warmStart, rows
}
