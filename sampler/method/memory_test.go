package method_test

import (
	"runtime"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func TestFirstPointsTakeLittleMemory(t *testing.T) {
	const d, most = 300, 64 << 20
	for _, name := range method.Names() {
		config := method.Config{Method: name, Axes: make([]sampler.Axis, d), Goal: sampler.DefaultGoal()}
		if name == "gp" {
			config.Axes = config.Axes[:method.MaxEmulatedDimensions]
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s, err := method.New(config, &sampler.History{Dimensions: len(config.Axes)})
		if err != nil || !s.Ask() {
			t.Fatalf("%s asks for no point: %v", name, err)
		}
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; taken > most {
			t.Errorf("%s takes %d MB before its first call", name, taken>>20)
		}
	}
}

// A Hessian takes d³ numbers, where all else that a climb saves takes some d².
func TestHessiansAreNotDrawnInAdvance(t *testing.T) {
	const d = 30
	history := &sampler.History{Dimensions: d}
	s, err := method.New(method.Config{Method: "laplace", Axes: make([]sampler.Axis, d), Goal: sampler.DefaultGoal()}, history)
	if err != nil {
		t.Fatal(err)
	}
	largest := 0
	for s.Ask() {
		logLike := 0.0
		for _, u := range history.Point(history.Told()) {
			logLike -= (u - 0.5) * (u - 0.5) / (2 * 0.02 * 0.02)
		}
		s.Tell(logLike)
		if climbing := s.Progress().Stage == sampler.Climbing; !climbing && largest > 0 {
			break // The first peak has had its Hessian.
		} else if climbing && history.Told()%100 == 0 {
			snapshot, _ := s.Snapshot()
			largest = max(largest, len(snapshot))
		}
	}
	if largest == 0 || largest > 8*d*d*d {
		t.Errorf("the largest snapshot has %d bytes", largest)
	}
}
