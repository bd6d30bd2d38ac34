package chains

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/textfile"
)

// shortenNames drops the section from CosmoSIS's section--name, where the run
// has the short name and only that column can be meant.
func shortenNames(columns, names []string) {
	short, count := make([]string, len(columns)), map[string]int{}
	for j, column := range columns {
		short[j] = column
		if _, name, ok := strings.Cut(column, "--"); ok {
			short[j] = name
		}
		count[strings.ToLower(short[j])]++
	}
	wanted := func(column string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
	}
	for j, name := range short {
		if count[strings.ToLower(name)] == 1 && wanted(name) && !wanted(columns[j]) {
			columns[j] = name
		}
	}
}

var (
	// montePythonEntry matches data.parameters['NAME'] = [mean, min, max, sigma, SCALE, role].
	montePythonEntry = regexp.MustCompile(`(?m)^[ \t]*data\.parameters\[\s*['"](.+?)['"]\s*\]\s*=\s*\[(?:[^,\]]*,){4}([^,\]]*),`)
	// notInParamnames drops the signs that MontePython leaves out of its .paramnames.
	notInParamnames = strings.NewReplacer("$", "", "*", "", "&", "")
)

// scaleFactors are those of a MontePython chain, which holds each parameter divided by its own.
type scaleFactors struct {
	path   string
	byName map[string]string
}

// readScaleFactors finds none unless MontePython's log.param is beside the chain.
func readScaleFactors(root string) (scaleFactors, error) {
	s := scaleFactors{filepath.Join(filepath.Dir(root), "log.param"), map[string]string{}}
	if !exists(s.path) {
		return s, nil
	}
	text, err := textfile.Read(s.path, 16<<20)
	for _, entry := range montePythonEntry.FindAllStringSubmatch(text, -1) {
		s.byName[notInParamnames.Replace(entry[1])] = strings.TrimSpace(entry[2])
	}
	return s, err
}

// apply turns a column into the parameter's own units.
func (s scaleFactors) apply(name string, values []float64) error {
	text, ok := s.byName[name]
	if !ok {
		return nil
	}
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil || factor == 0 || math.IsNaN(factor) || math.IsInf(factor, 0) {
		return fmt.Errorf("%s gives %s the scale factor %.40q; write it there as a plain number other than 0", s.path, name, text)
	}
	for i := range values {
		values[i] *= factor
	}
	return nil
}
