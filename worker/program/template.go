package program

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	braces     = regexp.MustCompile(`\{\{([\pL_][\pL\d_]*)\}\}|\{[ \t]*([^{}\s]+)[ \t]*\}`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	comment    = regexp.MustCompile(`^\s*(!|;|//|#)`)
)

// template is text with a place for a value between each two of its pieces.
type template struct {
	pieces []string
	inputs []int // For each place, which input goes there.
}

// compiler turns texts into templates, and notes which inputs they use.
type compiler struct {
	names []string
	used  map[string]bool
}

// compile leaves other braces alone, since LaTeX, JSON and shells have them too.
// Its errors begin with the number of the line.
func (c *compiler) compile(text string) (template, error) {
	var t template
	var piece strings.Builder
	for number, line := range strings.SplitAfter(text, "\n") {
		inComment := comment.MatchString(line) && !strings.HasPrefix(line, "#define")
		done := 0
		for _, at := range braces.FindAllStringSubmatchIndex(line, -1) {
			piece.WriteString(line[done:at[0]])
			done = at[1]
			if at[2] >= 0 {
				piece.WriteString(line[at[0]+1 : at[1]-1])
				continue
			}
			name, before := line[at[4]:at[5]], line[max(0, at[0]-1):at[0]]
			switch input := slices.Index(c.names, name); {
			case input >= 0 && before == "$" && !inComment:
				return t, fmt.Errorf("line %d: write {%s} for the parameter's value, or ${{%[2]s}} for a shell's variable", number+1, name)
			case input >= 0:
				t.pieces, t.inputs = append(t.pieces, piece.String()), append(t.inputs, input)
				piece.Reset()
				c.used[name] = c.used[name] || !inComment
			case !inComment && identifier.MatchString(name) && strings.Trim(before, " \t=:,") == "":
				return t, fmt.Errorf("line %d: {%.80s} is not a sampled or fixed parameter (%.300s); if the braces are meant, double them",
					number+1, name, strings.Join(c.names, ", "))
			default:
				piece.WriteString(line[at[0]:at[1]])
			}
		}
		piece.WriteString(line[done:])
	}
	t.pieces = append(t.pieces, piece.String())
	return t, nil
}

func (t template) fill(point []float64) string {
	var text strings.Builder
	for i, input := range t.inputs {
		text.WriteString(t.pieces[i])
		text.WriteString(formatValue(point[input]))
	}
	text.WriteString(t.pieces[len(t.inputs)])
	return text.String()
}

// formatValue gives the fewest digits that read back exactly. A whole number can be
// read as an integer, and an exponent follows a point, as YAML 1.1 requires.
func formatValue(value float64) string {
	if size := math.Abs(value); size == 0 || size >= 1e-4 && size < 1e18 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	text := strconv.FormatFloat(value, 'e', -1, 64)
	if !strings.Contains(text, ".") {
		text = strings.Replace(text, "e", ".0e", 1)
	}
	return text
}
