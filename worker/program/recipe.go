package program

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/textfile"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/runfile/cosmomc"
	"github.com/nestling/nestling/sampler/prior"
)

// MaxTemplateBytes is the size of the largest template.
const MaxTemplateBytes = 4 << 20

var (
	cosmoMCLine   = regexp.MustCompile(`(?m)^\s*(param\[|DEFAULT\(|INCLUDE\()`)
	errNoTemplate = errors.New("program's run has {file}, but there is no template; name one, with {name} where each parameter's value goes")
)

// recipe is all that a call needs, read and checked once.
type recipe struct {
	*runfile.Program
	patterns
	inputs   []string
	identity string
	template template
	words    []template
	piped    bool              // The filled template is standard input.
	links    map[string]string // The target, by name in the scratch folder.
	// shared holds the user's files that the command names, as they were at first.
	shared map[string]os.FileInfo
}

func newRecipe(file *runfile.File) (*recipe, error) {
	r := &recipe{
		Program: file.Likelihood.Program, inputs: file.Params.InputNames(),
		patterns: newPatterns(file.Likelihood.Program, file.Params.DerivedNames()),
		links:    map[string]string{}, shared: map[string]os.FileInfo{},
	}
	text, reads, err := templateText(file)
	if err != nil {
		return nil, err
	}
	c := &compiler{names: r.inputs, used: map[string]bool{}}
	if r.template, err = c.compile(text); err != nil {
		return nil, fmt.Errorf("the template %s: %w", r.Template, err)
	}
	for _, link := range r.Link {
		if _, err := os.Stat(file.Path(link)); err != nil {
			return nil, fmt.Errorf("program cannot link %s: %w; the path is relative to the run file", link, err)
		}
		r.links[runfile.LinkName(link)] = file.Path(link)
	}
	r.linkInputs(file, reads)
	if err := r.compileCommand(file, c); err != nil {
		return nil, err
	}
	for _, name := range r.inputs {
		if !c.used[name] {
			return nil, fmt.Errorf("the program would never see the parameter %s; put exactly {%[1]s} where its value goes, "+
				"in the template or in run, and outside any comment", name)
		}
	}
	r.identity = fmt.Sprintf("template %s, patterns %s, returns %s",
		digest(text), digest(r.Match, r.Reject, r.Derived, r.Occurrence, r.Output), r.Returns)
	return r, nil
}

// linkInputs links entries of the run file's folder, except where the run file has
// put something of its own.
func (r *recipe) linkInputs(file *runfile.File, names []string) {
	taken := append(slices.Collect(maps.Keys(r.links)), r.File, r.Output, stdoutFile, stderrFile)
	for _, name := range names {
		if !slices.ContainsFunc(taken, func(path string) bool { return strings.HasPrefix(path+"/", name+"/") }) {
			r.links[name] = file.Path(name)
		}
	}
}

func digest(parts ...any) string {
	text, _ := json.Marshal(parts) // They are all strings.
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

// templateText reads the template. One of CosmoMC's is rewritten for a single point,
// and comes with the names of what CosmoMC reads in its working folder.
func templateText(file *runfile.File) (text string, reads []string, err error) {
	path := file.Path(file.Likelihood.Program.Template)
	if path != "" {
		if text, err = textfile.Read(path, MaxTemplateBytes); err != nil {
			return "", nil, fmt.Errorf("cannot read program's template: %w", err)
		}
		text = strings.TrimSuffix(text, "\n") + "\n" // Fortran cannot read a last line that has no end.
	}
	if cosmoMCLine.MatchString(text) {
		ini, err := cosmomc.Read(path, file.Folder)
		if err != nil {
			return "", nil, err
		}
		inputs := slices.Concat(file.Params.Parameters(prior.Sampled), file.Params.Parameters(prior.Fixed))
		// Other codes have such lines too, but no action.
		if (file.Ini != nil || ini.Has("action")) && slices.ContainsFunc(inputs, func(p prior.Parameter) bool { return ini.Has("param[" + p.Name + "]") }) {
			text, err = ini.Template(inputs)
			return text, ini.Inputs(), err
		}
	}
	if file.Ini != nil {
		err = file.Ini.CheckSeparable()
	}
	return text, nil, err
}

// compileCommand makes the command mean in a scratch folder what it does beside the run file.
func (r *recipe) compileCommand(file *runfile.File, c *compiler) error {
	r.piped = r.Template != ""
	for i, word := range r.Run {
		if strings.Contains(word, "{file}") && r.Template != "" {
			word, r.piped = strings.ReplaceAll(word, "{file}", literal(r.File)), false
		} else if strings.Contains(word, "{file}") && !slices.Contains(r.inputs, "file") {
			return errNoTemplate
		}
		path, err := r.locate(file, word, i == 0)
		if err != nil {
			return err
		}
		compiled := template{pieces: []string{path}}
		if path == "" {
			if compiled, err = c.compile(word); err != nil {
				return fmt.Errorf("program's run: %w", err)
			}
		}
		r.words = append(r.words, compiled)
	}
	return nil
}

// literal keeps the braces of a file's name from being filled.
func literal(name string) string {
	return braces.ReplaceAllStringFunc(name, func(found string) string { return "{" + found + "}" })
}

// locate gives the full path of a word that names one of the user's files, and
// otherwise nothing.
func (r *recipe) locate(file *runfile.File, word string, isProgram bool) (string, error) {
	path := file.Path(word)
	info, err := os.Stat(path)
	isFile := err == nil && info.Mode().IsRegular()
	if !isProgram {
		if name := filepath.Clean(word); !isFile || name == r.File || name == r.Output {
			return "", nil
		}
		r.shared[path] = info
		return path, nil
	}
	hint := "check its path, and that it is executable"
	if !strings.Contains(word, "/") {
		path = word
		if isFile {
			hint = "write ./" + word + " for the one beside the run file"
		}
	}
	if path, err = exec.LookPath(path); err != nil {
		return "", fmt.Errorf("cannot start the program: %w; %s", err, hint)
	}
	return path, nil
}

// checkShared finds a file that calls write to, and so would see each other's values in.
func (r *recipe) checkShared() error {
	for path, first := range r.shared {
		if now, err := os.Stat(path); err == nil && !now.ModTime().Equal(first.ModTime()) {
			return fmt.Errorf("%s, which run names, has changed since the start. If the program writes it, move it away, "+
				"so that each call makes its own; if you edited it, start again", path)
		}
	}
	return nil
}
