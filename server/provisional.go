package server

import (
	"fmt"

	"github.com/nestling/nestling/report"
)

// announce passes on the sampler's warning, and its notice that the run has become more expensive.
// With a notice it writes the answer so far. The workers have their points by then, and the files
// are written beside the run.
func (l *loop) announce() {
	progress := l.Progress()
	l.warn(progress.Warning)
	notice := progress.Notice
	if notice == l.announced || l.sampler.Done() {
		return
	}
	l.announced = notice
	if notice == "" {
		return
	}
	l.emulating = false
	l.session.Relax()
	l.notice(notice)
	run, err := l.conclude(l.estimate())
	if err != nil || run.Result == nil || len(run.Result.Samples) == 0 {
		return
	}
	history := *run.History // From now on the run only appends to the arrays.
	run.History, run.Derived, run.Status = &history, history.DerivedAt, Unverified
	run.Warnings = append(run.Warnings, "This result is provisional. The run replaces it when it ends.")

	earlier, written := l.provisional.Load(), make(chan struct{})
	l.provisional.Store(&written)
	go func() {
		defer close(written)
		if earlier != nil {
			<-*earlier
		}
		if err := l.writeProvisional(run); err != nil {
			l.notice(fmt.Sprintf("cannot write the provisional result: %v", err))
		} else {
			l.notice("a provisional result, which has not been verified, is in " + l.dir)
		}
	}()
}

// warn says a warning once.
func (l *loop) warn(warning string) {
	if warning != l.warned && warning != "" {
		l.warned = warning
		l.notice(warning)
	}
}

func (d *Driver) writeProvisional(run report.Run) (err error) {
	defer recoverAs(&err)
	run.ID, run.Result = d.id, report.Sketch(run.Result, len(run.Space.ColumnNames()))
	_, err = report.WriteAll(d.dir, run)
	return err
}

// awaitProvisional returns when no provisional result is being written.
func (d *Driver) awaitProvisional() {
	if written := d.provisional.Load(); written != nil {
		<-*written
	}
}
