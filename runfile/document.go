package runfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnd     = regexp.MustCompile(`\r\n|\r|\n`)
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// Text copied from a web page has no-break spaces, which YAML takes for letters.
	plainSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ")
)

// syntaxRemedies explains the YAML library's messages, by a part of each.
var syntaxRemedies = [][2]string{
	{"control characters", "a run file is plain text"},
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, remove any ``` line, and quote a value that starts with @ or %"},
	{"escape", "write LaTeX and other text with backslashes in single quotes"},
	{"hexdecimal", "write LaTeX and other text with backslashes in single quotes"},
	{"expected ',' or", `close every bracket, and inside brackets quote text that holds { } [ ] or a comma, as in '\Omega_{m}'`},
	{"mapping values", `check the indentation, and quote a value that holds ": "`},
	{"expected key", "check the indentation, and that a value which starts with a quote or a bracket ends with it"},
	{"expected ':'", "write each entry as key: value, with a space after the colon"},
	{"end of stream", "close the quote"},
}

// document returns the root of the file's one YAML document, with aliases
// replaced by what they stand for, or nil if it has failed.
func (r *reader) document(text []byte) *yaml.Node {
	if len(text) > MaxBytes {
		r.failAt(0, "the file is larger than the limit of %d KiB; keep data in files that the likelihood reads", MaxBytes>>10)
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		line := slices.IndexFunc(lineEnd.Split(string(text), -1), func(line string) bool { return !utf8.ValidString(line) })
		r.failAt(1+max(line, 0), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	text = []byte(plainSpaces.Replace(string(text)))
	roots, err := decode(text)
	switch {
	case err != nil:
		r.failAt(faultyLine(text, err), "not valid YAML: %s", explain(err))
	case len(roots) == 0:
		r.failAt(1, "the file is empty; it needs params and likelihood")
	case len(roots) > 1:
		r.fail(roots[1], "a second YAML document starts here; remove the --- above it")
	default:
		e := expansion{reader: r}
		e.expand(roots[0], 1)
		if r.err == nil {
			return roots[0]
		}
	}
	return nil
}

// decode returns the first two documents that are not empty.
func decode(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(roots) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if !isEmpty(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
	return roots, nil
}

// faultyLine finds the line with which the text begins to give this error. The
// library reports where the enclosing block starts, or no line at all.
func faultyLine(text []byte, fault error) int {
	ends := lineEnd.FindAllIndex(text, -1)
	return 1 + sort.Search(len(ends), func(i int) bool {
		_, err := decode(text[:ends[i][1]])
		return err != nil && err.Error() == fault.Error()
	})
}

func explain(err error) string {
	message := shorten(errorPrefix.ReplaceAllString(err.Error(), ""))
	for _, remedy := range syntaxRemedies {
		if strings.Contains(message, remedy[0]) {
			return message + "; " + remedy[1]
		}
	}
	return message
}

// expansion measures a document as if its aliases were written out, so that a
// small file cannot stand for a huge or an endless one.
type expansion struct {
	*reader
	aliases, bytes int
}

func (e *expansion) expand(node *yaml.Node, depth int) {
	e.bytes += 1 + len(node.Value)
	switch {
	case depth > MaxDepth:
		e.fail(node, "this is nested more than %d deep, or an alias refers to itself", MaxDepth)
	case e.aliases > MaxAliases:
		e.fail(node, "the file has more than the limit of %d aliases", MaxAliases)
	case e.bytes > MaxExpandedBytes:
		e.fail(node, "with its aliases written out, the file is larger than the limit of %d MiB", MaxExpandedBytes>>20)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.ShortTag(), "!!"),
		strings.HasPrefix(node.ShortTag(), "!!python"), node.ShortTag() == "!!binary":
		e.fail(node, "the YAML tag %s is not supported; write the value out", quote(node.ShortTag()))
	}
	for i, child := range node.Content {
		if e.err != nil {
			return
		}
		if child.Kind == yaml.AliasNode {
			e.aliases++
			// A copy, so that a fault of the value as a whole is shown where it is used.
			target := *child.Alias
			target.Line = child.Line
			node.Content[i] = &target
		}
		e.expand(node.Content[i], depth+1)
	}
}

// Error is a fault in a run file.
type Error struct {
	File    string
	Line    int // From 1, or 0 if the file could not be read at all.
	Message string
}

func (e *Error) Error() string {
	file := e.File
	if quoted := fmt.Sprintf("%q", file); quoted != `"`+file+`"` {
		file = quoted
	}
	if e.Line == 0 {
		return file + ": " + e.Message
	}
	return fmt.Sprintf("%s: line %d: %s", file, e.Line, e.Message)
}
