package cosmomc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// builtIn are the folders that CosmoMC's source opens with no setting to say so: its
	// parameters' names, CAMB's template spectrum, and the default of data_dir.
	builtIn = []string{"paramnames", "camb", "data"}
	// outputKeys name what CosmoMC writes.
	outputKeys = []string{"root_dir", "file_root", "test_output_root", "redo_outroot"}
	// By default these stand for the working folder and for data/.
	placeholders = strings.NewReplacer("%LOCALDIR%", "./", "%DATASETDIR%", "data/", "'", "", `"`, "")
)

// thisDir stands for the folder of the file that CosmoMC is started on.
const thisDir = "%THISDIR%"

// anchored replaces thisDir, which would otherwise come to mean a call's own folder.
func (ini *Ini) anchored(value string) string {
	folder := filepath.Dir(ini.path)
	relative, err := filepath.Rel(ini.folder, folder)
	switch {
	case relative == ".":
		return value
	case err == nil && filepath.IsLocal(relative):
		folder = relative
	}
	return strings.ReplaceAll(value, thisDir, folder+"/")
}

// Inputs names the entries of the working folder that CosmoMC may read: those that
// its source opens, and those with which a setting's path begins.
func (ini *Ini) Inputs() []string {
	names := slices.Clone(builtIn)
	for _, s := range ini.settings {
		if s.kind != "" || slices.Contains(outputKeys, s.key) {
			continue
		}
		value := placeholders.Replace(strings.ReplaceAll(ini.anchored(s.value), thisDir, ""))
		for _, path := range append(strings.Fields(value), value) {
			if first, _, _ := strings.Cut(filepath.Clean(path), "/"); filepath.IsLocal(first) && first != "." {
				names = append(names, first)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, err := os.Stat(filepath.Join(ini.folder, name))
		return err != nil
	})
}
