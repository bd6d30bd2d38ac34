package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server/store"
)

// WriteOutputs writes an outcome's files into the run's folder. A run that was
// stopped by the end of ctx has no time for plots and chains. It gets result.json
// alone, and not even that if it would contradict the files of an earlier result.
func (d *Driver) WriteOutputs(ctx context.Context, outcome report.Run) (summary report.Summary, err error) {
	defer recoverAs(&err)
	d.awaitProvisional()
	outcome.ID = d.id
	if outcome.Status != Cancelled || ctx.Err() == nil && outcome.Result != nil {
		summary, err = report.WriteAll(d.dir, outcome)
		if final := outcome.Status == Converged || outcome.Status == Unverified; final && err == nil {
			encoded, _ := json.Marshal(summary) // It has just been written as result.json.
			d.store.KeepSummary(encoded)
		}
		return summary, err
	}
	summary = report.Summarize(outcome)
	if _, err := os.Stat(filepath.Join(d.dir, report.TableFile)); err == nil || outcome.Result == nil {
		return summary, nil
	}
	return summary, owned.In(d.dir, d.id).Write(report.SummaryFile(d.dir, summary))
}

// Complete writes the outputs that the ended run in dir has deferred.
func Complete(ctx context.Context, dir string) (err error) {
	writer, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	m, err := readManifest(ctx, dir)
	if err != nil {
		return err
	}
	outcome, err := Inspect(ctx, dir)
	if err != nil {
		return err
	}
	outcome.ID = m.ID
	_, err = report.WriteAll(dir, outcome)
	return err
}

// claimOutputs refuses a folder in which the run would replace or delete a file
// that is not its own, before any call is spent.
func (d *Driver) claimOutputs(ctx context.Context) error {
	ledger, err := LedgerOf(ctx, d.dir)
	if err != nil {
		return err
	}
	outputs := owned.Absent(d.manifest.outputs(d.dir)...)
	if err := ledger.Check(outputs...); err != nil {
		if _, missing := os.Stat(filepath.Join(d.dir, owned.LedgerName)); missing == nil && d.stored == nil {
			err = fmt.Errorf("%w\nThe folder had another run, whose %s is gone or was made elsewhere; to start afresh, delete the whole folder", err, store.FileName)
		}
		return refusal{err}
	}
	if d.stored != nil {
		return nil
	}
	// Any that there are belong to a run with no allowed point, or a tainted one, which this one replaces.
	return errors.Join(ledger.Write(outputs...), ledger.Start())
}

// LedgerOf is the ledger of the run in a folder. With no run there, it owns nothing.
// A run that was stored without a ledger owns its outputs, and the other files named.
func LedgerOf(ctx context.Context, dir string, others ...string) (owned.Ledger, error) {
	m, err := readManifest(ctx, dir)
	if errors.Is(err, store.ErrNoRun) {
		return owned.In(dir, ""), nil
	} else if err != nil {
		return owned.Ledger{}, err
	}
	ledger := owned.In(dir, m.ID)
	return ledger, ledger.Start(append(m.outputs(dir), others...)...)
}

// ExportLedger is the ledger under which a reader of the run in dir writes to path.
func ExportLedger(ctx context.Context, dir, path string) (owned.Ledger, error) {
	if owned.Within(dir, path) {
		return LedgerOf(ctx, dir)
	}
	m, err := readManifest(ctx, dir)
	return owned.Elsewhere(m.ID), err
}

func readManifest(ctx context.Context, dir string) (manifest, error) {
	data, err := store.ReadManifest(ctx, dir)
	if err != nil {
		return manifest{}, err
	}
	m, err := decodeManifest(data)
	if err != nil {
		return m, fmt.Errorf("%s: %w", dir, err)
	}
	return m, nil
}

func (m *manifest) outputs(dir string) []string {
	return report.Outputs(dir, identify(m.Config, "", store.Tally{}))
}

// Discard deletes the run in a folder, its outputs and the other files named. If
// one of them is not the run's own, it deletes nothing. All else in the folder stays.
func Discard(ctx context.Context, dir string, others ...string) (err error) {
	m, err := readManifest(ctx, dir)
	if errors.Is(err, store.ErrNoRun) {
		return owned.In(dir, "").Check(owned.Absent(others...)...)
	} else if err != nil {
		return err
	}
	writer, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	ledger, err := LedgerOf(ctx, dir, others...)
	if err != nil {
		return err
	}
	if err := ledger.Write(owned.Absent(append(m.outputs(dir), others...)...)...); err != nil {
		return err
	}
	_ = ledger.Write(owned.File{Path: report.DefaultPath(dir, "csv")}) // Somebody else's is in no run's way.
	return writer.Remove()
}
