package lineproto

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// flood writes enough for the log to be rotated several times.
func flood(folder string) *logFile {
	log := &logFile{stem: filepath.Join(folder, "worker-1")}
	for range 3 * maxLogBytes >> 16 {
		_, _ = log.Write(make([]byte, 1<<16))
	}
	_, _ = log.Write([]byte("the end"))
	log.close()
	return log
}

func TestLogIsBounded(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "logs")
	flood(folder)
	log := flood(folder)
	latest, _ := os.ReadFile(log.path)
	older, _ := os.ReadFile(log.path + ".1")
	files, _ := os.ReadDir(folder)
	if !strings.HasSuffix(string(latest), "the end") || len(latest) > maxLogBytes || len(older) > maxLogBytes || len(older) < maxLogBytes/2 || len(files) != 2 {
		t.Errorf("there are %d logs, with %d and %d bytes; want two of at most %d", len(files), len(latest), len(older), maxLogBytes)
	}
}

func TestLogLeavesOthersFilesAlone(t *testing.T) {
	for _, name := range []string{"worker-1.log", "worker-1.log.1"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		log := flood(filepath.Dir(path))
		if kept, _ := os.ReadFile(path); string(kept) != "mine" || filepath.Base(log.path) != "worker-1-2.log" {
			t.Errorf("%s now begins %.10q, and the log is %s", name, kept, log.path)
		}
	}
}
