package server

import (
	"bufio"
	"context"
	"os"
	"path/filepath"

	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/internal/report/atomicfile"
)

// WriteOutputs writes an outcome's files into the run's folder. A run that was
// stopped by the end of ctx has no time for plots and chains. It gets result.json
// alone, and not even that if it would contradict the files of an earlier result.
func (d *Driver) WriteOutputs(ctx context.Context, outcome report.Run) (summary report.Summary, err error) {
	defer recoverAs(&err)
	d.awaitProvisional()
	if outcome.Status != Cancelled || ctx.Err() == nil && outcome.Result != nil {
		return report.WriteAll(d.dir, outcome)
	}
	summary = report.Summarize(outcome)
	if _, err := os.Stat(filepath.Join(d.dir, report.TableFile)); err == nil || outcome.Result == nil {
		return summary, nil
	}
	return summary, atomicfile.Write(filepath.Join(d.dir, report.ResultFile), func(w *bufio.Writer) error { return summary.WriteJSON(w) })
}
