package main

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const runArgument = "the id or the name that nestling runs shows"

// remoteRun is what to ask a service for: the run of a local folder, or else the id or name as given.
func remoteRun(argument string) string { return cmp.Or(idInFolder(outputFolder(argument)), argument) }

func folderOfID(id string) string { return url.PathEscape(id) + ".out" }

// idInFolder is empty unless the folder belongs to a service's run.
func idInFolder(dir string) string {
	kept, _ := os.ReadFile(filepath.Join(dir, remoteIDFile))
	return strings.TrimSpace(string(kept))
}
