package runfile

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

const longestName = 128

// DefaultName names a run after its run file: bao for fits/bao.yaml. It is empty
// if that would not be a valid name.
func DefaultName(path string) string {
	_, base := filepath.Split(path)
	if name := strings.TrimSpace(strings.TrimSuffix(base, filepath.Ext(base))); validName(name) {
		return name
	}
	return ""
}

func validName(name string) bool {
	return name != "" && utf8.ValidString(name) && utf8.RuneCountInString(name) <= longestName &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (r *reader) runName(e entry) string {
	if !e.given() {
		return ""
	}
	name := strings.TrimSpace(r.text(e))
	if !validName(name) {
		r.fail(e.value, "name must be one line of 1 to %d printable characters", longestName)
	}
	return name
}
