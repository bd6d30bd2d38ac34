package tests

import "testing"

func TestMetricsShowWorkersThatLeaveAndRunsThatFail(t *testing.T) {
	s := newSite(t)
	service := s.serveHTTP()
	token := service.grant("prometheus", "metrics")
	metric := func(name, labels string) float64 { return total(service.get("/metrics", token, 200), name, labels) }
	s.write("run.yaml", pooled)
	watcher := s.run("--server", service.grpc)
	for left := 1.0; left <= 3; left++ {
		worker := s.start("worker", "--server", service.grpc, "--pool", "group", "--", "likelihood", "-gate", "gate", "gauss")
		s.until("a call", func() bool { return metric("nestling_worker_busy_slots", "") == 1 })
		worker.kill()
		s.until("a departure", func() bool { return metric("nestling_worker_departures_total", "") == left })
	}
	s.allow(1) // The killed workers' programs end once they may answer.
	s.start("worker", "--server", service.grpc, "--pool", "group", "--", "likelihood", "broken")
	watcher.exits(1)
	if metric("nestling_run_stage", `stage="failed"`) != 1 || metric("nestling_disk_size_bytes", "") < metric("nestling_disk_free_bytes", "") {
		t.Errorf("the metrics are:\n%s", service.get("/metrics", token, 200))
	}
}
