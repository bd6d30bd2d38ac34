package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/runfile"
)

// scriptEndings tell code from the other files that a command names, which may be
// logs that change with every call.
var scriptEndings = []string{".py", ".jl", ".r", ".m", ".sh", ".pl", ".rb", ".js", ".lua", ".jar", ".so"}

// fingerprint changes when the likelihood's command or code does. It is empty if
// the code runs where nestling cannot see it.
func fingerprint(file *runfile.File) string {
	if parent.pid != 0 || parent.fingerprint != "" {
		return parent.fingerprint
	}
	hash, seen := sha256.New(), false
	for _, part := range file.Parts() {
		command := part.Likelihood.Command
		var paths []string
		if program := part.Likelihood.Program; program != nil {
			_ = json.NewEncoder(hash).Encode(program) // It came from a run file, and a hash takes anything.
			command, paths = program.Run, []string{file.Path(program.Template)}
		}
		if len(command) == 0 {
			continue
		}
		seen = true
		fmt.Fprintf(hash, "%q", command)
		for _, path := range append(paths, codeOf(file, command)...) {
			if code, err := os.Open(path); err == nil { // One that cannot be read fails when it is started.
				_, _ = io.Copy(hash, code)
				code.Close()
			}
		}
	}
	if !seen {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// codeOf lists the programs and scripts that a command names, also within a line
// for a shell, and the scripts beside those, which they may import.
func codeOf(file *runfile.File, command []string) (paths []string) {
	if !strings.Contains(command[0], "/") {
		if path, err := exec.LookPath(command[0]); err == nil {
			paths = append(paths, path)
		}
	}
	for _, word := range slices.Concat(command, strings.Fields(strings.Join(command, " "))) {
		path, ending := file.Path(word), filepath.Ext(word)
		switch info, err := os.Stat(path); {
		case err != nil || !info.Mode().IsRegular():
		case slices.Contains(scriptEndings, strings.ToLower(ending)):
			beside, _ := os.ReadDir(filepath.Dir(path))
			for _, entry := range beside {
				if filepath.Ext(entry.Name()) == ending {
					paths = append(paths, filepath.Join(filepath.Dir(path), entry.Name()))
				}
			}
		case info.Mode()&0o111 != 0:
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
