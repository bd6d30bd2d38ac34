// Package cosmomc reads the .ini files of CosmoMC (Lewis and Bridle 2002,
// arXiv:astro-ph/0205436), and writes the one that makes it evaluate a point.
package cosmomc

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/textfile"
)

// Limits on a file together with all that it includes.
const (
	MaxBytes = 4 << 20
	MaxFiles = 1000
)

var (
	directive = regexp.MustCompile(`^(INCLUDE|DEFAULT)\(([^)]+)\)`)
	taggedKey = regexp.MustCompile(`^(param|prior|linear_combination)\[\s*([^\]]+?)\s*\]$`)
	// CosmoMC passes over such lines, which their writer cannot have meant.
	nearDirective = regexp.MustCompile(`^(?i:INCLUDE|DEFAULT)\s*\([^=]*$`)
	nearTaggedKey = regexp.MustCompile(`^(?i:param|prior)(\s*[\[(]|\d+\s*=)`)
)

// Ini is a file's settings, with those of the files that it names.
type Ini struct {
	path     string
	folder   string // Where CosmoMC would be started.
	settings []setting
	places   map[string]int // In settings, by key.
}

type setting struct {
	key, value string
	// kind and tag are the parts of a key such as param[tag].
	kind, tag string
	at        place
}

type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s: line %d", p.file, p.line) }

func (p place) errorf(format string, values ...any) error {
	return fmt.Errorf("%v: %w", p, fmt.Errorf(format, values...))
}

func (ini *Ini) find(key string) (setting, bool) {
	i, ok := ini.places[key]
	if !ok {
		return setting{}, false
	}
	return ini.settings[i], true
}

// Read reads a file as CosmoMC would if it were started in folder. A file's own
// lines come first, then its INCLUDE() files, and then its DEFAULT() files. A key
// may be set again only under DEFAULT(), where the earlier value stands.
func Read(path, folder string) (*Ini, error) {
	r := &reader{Ini: &Ini{path: path, folder: folder, places: map[string]int{}}}
	return r.Ini, r.read(path, false, nil)
}

type reader struct {
	*Ini
	bytes, files int
}

type reference struct {
	name string
	at   place
}

// read reads a file that the files in within have led to.
func (r *reader) read(path string, defaults bool, within []os.FileInfo) error {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return err
	}
	r.bytes, r.files = r.bytes+len(text), r.files+1
	if r.bytes > MaxBytes || r.files > MaxFiles {
		return fmt.Errorf("%s and the files that it includes pass the limit of %d MiB or %d files", r.path, MaxBytes>>20, MaxFiles)
	}
	references, err := r.lines(path, text, defaults)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	within = append(within, info)
	for _, kind := range []string{"INCLUDE", "DEFAULT"} {
		for _, named := range references[kind] {
			next, info, err := r.resolve(named)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(within, func(open os.FileInfo) bool { return os.SameFile(open, info) }) {
				return named.at.errorf("%.200q leads back to this file; remove the line", named.name)
			}
			if err := r.read(next, defaults || kind == "DEFAULT", within); err != nil {
				return err
			}
		}
	}
	return nil
}

// lines takes a file's settings, and returns the files that it names, by directive.
func (r *reader) lines(path, text string, defaults bool) (map[string][]reference, error) {
	references, seen := map[string][]reference{}, map[string]bool{}
	for i, line := range strings.Split(text, "\n") {
		at := place{path, i + 1}
		line = strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
		key, value, isSetting := strings.Cut(line, "=")
		s := setting{key: strings.TrimSpace(key), value: strings.TrimSpace(value), at: at}
		if parts := taggedKey.FindStringSubmatch(s.key); parts != nil && isSetting {
			s.key, s.kind, s.tag = parts[1]+"["+parts[2]+"]", parts[1], parts[2]
		}
		switch parts := directive.FindStringSubmatch(line); {
		case line == "END":
			return references, nil
		case line == "" || strings.ContainsAny(line[:1], "#!;") || strings.HasPrefix(line, "COMMENT"):
		case parts != nil:
			if name := strings.TrimSpace(parts[2]); !seen[parts[1]+name] {
				seen[parts[1]+name] = true
				references[parts[1]] = append(references[parts[1]], reference{name, at})
			}
		case nearDirective.MatchString(line):
			return nil, at.errorf("CosmoMC would pass over %.80q; write INCLUDE(file) or DEFAULT(file), in capitals and with no space", line)
		case s.kind == "" && nearTaggedKey.MatchString(line):
			return nil, at.errorf("%.80q is not of the form param[name] = ... or prior[name] = ..., in small letters", line)
		case isSetting:
			if err := r.add(s, defaults); err != nil {
				return nil, err
			}
		}
	}
	return references, nil
}

func (r *reader) add(s setting, defaults bool) error {
	switch first, ok := r.find(s.key); {
	case !ok:
		r.places[s.key] = len(r.settings)
		r.settings = append(r.settings, s)
	case !defaults:
		return s.at.errorf("%.80q is set twice, first in %v; remove one, or name the file of defaults with DEFAULT()", s.key, first.at)
	}
	return nil
}

// resolve looks beside the file that names another, and in the working folder.
func (r *reader) resolve(named reference) (path string, info os.FileInfo, err error) {
	candidates := []string{named.name}
	if !filepath.IsAbs(named.name) {
		candidates = []string{filepath.Join(filepath.Dir(named.at.file), named.name), filepath.Join(r.folder, named.name)}
	}
	for _, candidate := range candidates {
		found, err := os.Stat(candidate)
		if err != nil {
			continue
		}
		if info != nil && !os.SameFile(info, found) {
			return "", nil, named.at.errorf("%.200q could be %s or %s; give its full path", named.name, path, candidate)
		}
		path, info = cmp.Or(path, candidate), found
	}
	if info == nil {
		err = named.at.errorf("cannot find %.200q, beside this file or beside the run file", named.name)
	}
	return path, info, err
}

// Has reports whether a key is set.
func (ini *Ini) Has(key string) bool {
	_, ok := ini.places[key]
	return ok
}
