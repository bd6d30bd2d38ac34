package server

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/store"
)

const (
	// worthEmulating is the time of a call from which gp's own work is repaid.
	worthEmulating = 100 * time.Millisecond
	// Auto turns to gp if the direct way would take longer than longestDirect. However large the pool, that takes about directRounds of calls.
	longestDirect, directRounds = time.Hour, 100
	// The speed of gp grows as this power of the workers, since each call is chosen before the last are known.
	gpScaling = 0.75
)

// wait is about how long a run takes on a pool.
func wait(config method.Config, callTime time.Duration, workers int) time.Duration {
	calls := float64(config.Forecast())
	rounds := calls/float64(workers) + directRounds
	if config.Emulates() {
		rounds = calls / math.Pow(float64(workers), gpScaling)
	}
	return time.Duration(min(rounds*float64(callTime), math.MaxInt64/2))
}

func turnsToGP(file *runfile.File, callTime time.Duration, workers int) bool {
	config := file.MethodConfig()
	return config.MayEmulate() && file.StartFrom == "" && wait(config, callTime, workers) > longestDirect
}

// Forecast says roughly what a run of slow calls will take, and what gp would
// take instead. It is empty if calls are quick.
func Forecast(file *runfile.File, callTime time.Duration, workers int) string {
	if callTime < worthEmulating || file.StartFrom != "" {
		return ""
	}
	config := file.MethodConfig()
	cost := func(config method.Config) string {
		calls := config.Forecast()
		unit := math.Pow10(int(math.Log10(float64(calls))))
		rounded := unit * math.Round(float64(calls)/unit)
		return fmt.Sprintf("some %s calls, or %s of work", humanize.Comma(int64(rounded)), roughTime(wait(config, callTime, workers).Seconds()))
	}
	opening := fmt.Sprintf("At %s a call with %d workers, this run will take ", roughTime(callTime.Seconds()), workers)
	if workers == 1 {
		opening = strings.Replace(opening, "1 workers", "one worker", 1)
	}
	if config.Emulates() {
		return opening + cost(config) + ", if its posterior is smooth."
	}
	text := opening + cost(config) + " if its posterior is smooth and has one mode, and perhaps far more if not."
	config.Method, config.Cost = "auto", method.SlowCall
	if !config.Emulates() {
		return text
	}
	if turnsToGP(file, callTime, workers) {
		return text + " So auto turns to gp, which takes " + cost(config) + "; method: laplace would keep to the direct way."
	}
	text += " For such a posterior gp would take " + cost(config) + ": set method: gp"
	if file.Method == "auto" && callTime >= method.SlowCall {
		text += fmt.Sprintf(", or declare cost: %v under likelihood", callTime.Round(time.Second/10))
	}
	return text + "."
}

func roughTime(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"days", 86400}, {"hours", 3600}, {"minutes", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.0f %s", seconds/unit.seconds, unit.name)
		}
	}
	if seconds >= 10 {
		return fmt.Sprintf("%.0f s", seconds)
	}
	return fmt.Sprintf("%.2g s", seconds)
}

// advise acts on a run whose calls prove slow. It turns to gp if it may, and else gives the forecast once, unless a cost was declared.
func (l *loop) advise() error {
	if l.emulating || l.manifest.Emulates || l.announced != "" || l.file.Likelihood.Emulator != "" {
		return nil
	}
	callTime, slots := l.gauge.sustainedCallTime(), max(int(l.gauge.slots.Load()), 1)
	if callTime < worthEmulating {
		return nil
	}
	if l.options.Parallel == 0 && !l.capped && turnsToGP(l.file, callTime, slots) && l.history.Told() < l.file.MethodConfig().Forecast()/2 {
		return l.emulate(Forecast(l.file, callTime, slots))
	}
	if l.advised || l.file.Likelihood.Cost > 0 {
		return nil
	}
	l.advised = true
	forecast := Forecast(l.file, callTime, slots)
	if strings.Contains(forecast, "method: gp") {
		forecast += " In a new output folder, gp.reuse keeps the calls made here."
	}
	if forecast != "" {
		l.notice(forecast)
	}
	return nil
}

func (l *loop) emulate(forecast string) error {
	encoded, err := l.amend(func(m *manifest) { m.Emulates = true })
	if err != nil {
		return err
	}
	l.emulating = true
	l.sampler.Reconsider(l.goal())
	// The snapshot keeps any replay from crossing the change.
	if err = l.save(store.Checkpoint{Manifest: encoded}); err == nil {
		l.notice(forecast)
	}
	return err
}

// warnOfDisk says once that the calls to come may not fit. Early projections can be several times too high.
func (l *loop) warnOfDisk() {
	const copies, leeway = 2, 4 // A call is in the store and in a scratch file.
	if l.warnedOfDisk || l.history.Asked()*l.inbox.shape.Bytes() <= store.LargestInMemory {
		return
	}
	left := l.Progress().CallsLeft
	need := int64(copies * left * l.inbox.shape.Bytes())
	if free, size, err := disk.Space(l.dir); err == nil && size > 0 && need > leeway*free {
		l.warnedOfDisk = true
		l.notice(fmt.Sprintf("the run may need %s more calls, which would take %s of disk where %s is free; make room, "+
			"lower multinest.live_points, narrow the priors or fix some parameters",
			humanize.Comma(int64(left)), humanize.Bytes(uint64(need)), humanize.Bytes(uint64(free))))
	}
}
