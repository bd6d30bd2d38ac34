package chains

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// member matches what follows the root in the name of one of a chain's files.
	member = regexp.MustCompile(`(?i)([._]\d+)?\.txt$`)
	// companion matches the other files by which people name a chain.
	companion = regexp.MustCompile(`(?i)\.(paramnames|ranges|updated\.yaml|input\.yaml|covmat|progress|checkpoint)$`)
)

// findFiles takes a chain's root, one of its files, or a folder with one chain in it.
func findFiles(path string) (root string, files []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir() && len(membersOf(path)) == 0:
		return findInFolder(path)
	case err == nil && !info.IsDir() && !member.MatchString(path) && !companion.MatchString(path):
		return strings.TrimSuffix(path, equalWeights), []string{path}, nil
	case err == nil && !info.IsDir():
		root = companion.ReplaceAllString(member.ReplaceAllString(path, ""), "")
		// The digits may be a part of the root itself, as in planck_2018.txt.
		if whole := strings.TrimSuffix(path, filepath.Ext(path)); exists(whole + ".paramnames") {
			root = whole
		}
	default:
		root = path
	}
	files = membersOf(root)
	if len(files) == 0 {
		return "", nil, fmt.Errorf("there is no %s, %[1]s.txt, %[1]s_1.txt or %[1]s.1.txt; give a chain's root, or one of its files", root)
	}
	return root, files, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func membersOf(root string) (files []string) {
	folder, base := filepath.Split(root)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // A folder that cannot be read has no chain.
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), base); ok && rest != "" && member.FindString(rest) == rest {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files
}

func findInFolder(folder string) (root string, files []string, err error) {
	if own := filepath.Join(folder, "getdist", "chain"); exists(own + ".paramnames") {
		return own, membersOf(own), nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", nil, err
	}
	var roots []string
	for _, entry := range entries {
		if name := entry.Name(); member.MatchString(name) && !byProduct.MatchString(name) {
			roots = append(roots, member.ReplaceAllString(name, ""))
		}
	}
	roots = slices.Compact(slices.Sorted(slices.Values(roots)))
	if len(roots) != 1 {
		return "", nil, fmt.Errorf("%s holds %d chains %.200q; give the root of one", folder, len(roots), roots)
	}
	root = filepath.Join(folder, roots[0])
	return root, membersOf(root), nil
}

// byProduct matches the text files that stand beside chains and hold no samples.
var byProduct = regexp.MustCompile(`(?i)(summary|-birth|readme|\.minimum|\.bestfit)\.txt$`)
