package runfile

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"
)

const shellRemedy = "but it is run with no shell; quote that part, or write sh -c '...'"

// asOperators turns other syntax that a shell would act on into an operator,
// at which the splitter stops unless it is quoted.
var asOperators = strings.NewReplacer("`", ";", "(", ";", ")", ";", "*", ";", "\n", ";", " ~", " ;")

func (r *reader) command(e entry) []string {
	var words []string
	if e.value.Kind == yaml.SequenceNode {
		for _, item := range e.items() {
			words = append(words, r.text(item))
		}
	} else {
		var err error
		if words, err = splitCommand(r.text(e)); err != nil {
			r.fail(e.value, "command %v", err)
		}
	}
	if len(words) == 0 || words[0] == "" {
		r.fail(e.value, "command is empty; give a program, such as python3 likelihood.py")
	}
	stray := func(c rune) bool { return unicode.IsControl(c) && c != '\t' && c != '\n' }
	if strings.ContainsFunc(strings.Join(words, ""), stray) {
		r.fail(e.value, "command holds a control character; write text with backslashes in single quotes")
	}
	return words
}

// splitCommand splits a line as a shell would, and refuses one for which a
// shell would do more than that.
func splitCommand(line string) ([]string, error) {
	line = strings.TrimSpace(strings.ReplaceAll(line, "\\\n", ""))
	var variable string
	parser := shellwords.Parser{ParseEnv: true, Getenv: func(name string) string {
		variable = "$" + name
		return ""
	}}
	if _, err := parser.Parse(asOperators.Replace(" " + line)); err == nil && parser.Position >= 0 {
		return nil, errors.New("has shell syntax (one of | & ; < > ( ) ` * ~ or a second line), " + shellRemedy)
	}
	assignments, words, err := parser.ParseWithEnvs(line)
	switch {
	case err != nil || parser.Position >= 0:
		return nil, errors.New("has a quote that is not closed, or ends in a backslash")
	case variable != "":
		return nil, fmt.Errorf("uses the variable %s, but it is run with no shell; write its value, or sh -c '...'", quote(variable))
	case len(assignments) > 0:
		return nil, fmt.Errorf("starts with %s, but it is run with no shell; put env before it", quote(assignments[0]))
	}
	return words, nil
}
