// Package tex reads the LaTeX of parameter labels, to draw it and to write it
// back in a form that always compiles. Any text is accepted: a macro that is not
// known appears as its name, and braces need not balance.
package tex

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxDepth keeps within TeX's limit of 255 nested groups.
const maxDepth = 20

// Formula is a parsed label.
type Formula []node

type kind int

const (
	character kind = iota
	space
	group
	function // The body is a name such as "ln".
	accent
	root
	fraction // The body is over the denominator.
)

type node struct {
	kind        kind
	r           rune // A character, or an accent's combining character.
	style       style
	width       float64 // Of a space, in ems.
	body        Formula
	denominator Formula
	sub, sup    Formula
}

// symbolName matches names such as x1, H_0 and omega_m.
var symbolName = regexp.MustCompile(`^(\pL+?)(?:_([\pL\d]+)|(\d+))?$`)

// Label returns a parameter's label as LaTeX mathematics: its own, or else one
// made from its name.
func Label(name, latex string) string {
	latex = strings.TrimSpace(latex)
	if latex != "" {
		return withoutDollars(latex)
	}
	if parts := symbolName.FindStringSubmatch(name); parts != nil {
		if base, ok := symbol(parts[1]); ok {
			index := parts[2] + parts[3]
			sub, ok := symbol(index)
			switch {
			case index == "":
				return base
			case !ok && strings.Trim(index, "0123456789") == "":
				sub = index
			case !ok:
				sub = `\mathrm{` + index + `}`
			}
			return base + "_{" + sub + "}"
		}
	}
	return `\mathrm{` + escaper.Replace(name) + `}`
}

// symbol returns the LaTeX for a single letter, or for the name of a Greek one.
func symbol(word string) (string, bool) {
	if r, ok := symbols[word]; ok && unicode.Is(unicode.Greek, r) {
		return `\` + word, true
	}
	return word, len([]rune(word)) == 1
}

var escaper = strings.NewReplacer(`\`, `\backslash `, "{", `\{`, "}", `\}`, "_", `\_`, "%", `\%`, "#", `\#`,
	"&", `\&`, "$", `\$`, "^", `\wedge `, "~", `\sim `, " ", `\ `)

// withoutDollars turns text with mathematics between dollars into mathematics.
func withoutDollars(latex string) string {
	parts := strings.Split(latex, "$")
	if len(parts)%2 == 0 || len(parts) == 1 || strings.Contains(latex, `\$`) {
		return latex
	}
	for i := 0; i < len(parts); i += 2 {
		if parts[i] != "" {
			parts[i] = `\mathrm{` + strings.ReplaceAll(parts[i], " ", `\ `) + `}`
		}
	}
	return strings.Join(parts, "")
}

// Numbered is the label of a parameter whose own cannot be typeset.
func Numbered(index int) string { return fmt.Sprintf(`\mathrm{parameter\ %d}`, index+1) }

// Parse reads LaTeX mathematics.
func Parse(latex string) Formula {
	p := parser{input: []rune(latex)}
	var formula Formula
	for len(p.input) > 0 { // A stray closing brace ends a list early.
		formula = append(formula, p.list(mode{})...)
	}
	return formula
}

type parser struct{ input []rune }

// mode is the state that a group inherits.
type mode struct {
	style style
	text  bool // Spaces count.
	depth int
}

func (p *parser) next() rune {
	r := p.input[0]
	p.input = p.input[1:]
	return r
}

func (p *parser) skipSpaces() {
	for len(p.input) > 0 && unicode.IsSpace(p.input[0]) {
		p.next()
	}
}

// list reads up to the end of the current group.
func (p *parser) list(m mode) Formula {
	var list Formula
	for len(p.input) > 0 {
		switch p.input[0] {
		case '}':
			p.next()
			return list
		case '_', '^':
			lower := p.next() == '_'
			list = attach(list, lower, p.argument(m))
		default:
			list = append(list, p.atom(&m)...)
		}
	}
	return list
}

// attach gives the last node a subscript or a superscript. TeX refuses a second
// of the same kind, so that one joins the first.
func attach(list Formula, lower bool, index Formula) Formula {
	if len(list) == 0 || list[len(list)-1].kind == space {
		list = append(list, node{kind: group})
	}
	if last := &list[len(list)-1]; lower {
		last.sub = append(last.sub, index...)
	} else {
		last.sup = append(last.sup, index...)
	}
	return list
}

func (p *parser) argument(m mode) Formula {
	p.skipSpaces()
	m.depth++
	if len(p.input) == 0 || p.input[0] == '}' || m.depth > maxDepth {
		return nil
	}
	if p.input[0] == '{' {
		p.next()
		return p.list(m)
	}
	before := m.style
	argument := p.atom(&m)
	if m.style != before { // As in x_\rm{eff}.
		return p.argument(m)
	}
	return argument
}

func (p *parser) atom(m *mode) Formula {
	if p.input[0] == '{' && m.depth < maxDepth {
		return Formula{{kind: group, body: p.argument(*m)}}
	}
	switch r := p.next(); {
	case r == '\\':
		return p.macro(m)
	case r == '~', unicode.IsSpace(r) && m.text:
		return Formula{{kind: space, width: spaces[" "]}}
	case r == '$', r == '{', unicode.IsSpace(r), !unicode.IsGraphic(r):
		return nil
	default:
		return Formula{{r: r, style: m.style}}
	}
}

func (p *parser) macro(m *mode) Formula {
	if len(p.input) == 0 {
		return nil
	}
	letters := 0
	for letters < len(p.input) && isLatin(p.input[letters]) {
		letters++
	}
	name := string(p.input[:max(letters, 1)])
	p.input = p.input[max(letters, 1):]
	if letters > 0 {
		p.skipSpaces()
	}
	if r, ok := symbols[name]; ok {
		return Formula{{r: r, style: m.style}}
	}
	if r, ok := accents[name]; ok {
		return Formula{{kind: accent, r: r, body: p.argument(*m)}}
	}
	if s, ok := styleMacros[name]; ok {
		text := strings.HasPrefix(name, "text") || name == "mbox"
		return Formula{{kind: group, body: p.argument(mode{s, text, m.depth})}}
	}
	if s, ok := styleSwitches[name]; ok {
		m.style = s
		return nil
	}
	if width, ok := spaces[name]; ok {
		if width == 0 {
			return nil
		}
		return Formula{{kind: space, width: width}}
	}
	switch {
	case name == "frac" || name == "tfrac" || name == "dfrac":
		return Formula{{kind: fraction, body: p.argument(*m), denominator: p.argument(*m)}}
	case name == "sqrt":
		return Formula{{kind: root, body: p.argument(*m)}}
	case slices.Contains(functions, name):
		return Formula{{kind: function, body: word(name)}}
	}
	return Formula{{kind: group, body: word(name)}}
}

func word(text string) Formula {
	var letters Formula
	for _, r := range text {
		if unicode.IsGraphic(r) {
			letters = append(letters, node{r: r, style: roman})
		}
	}
	return letters
}

func isLatin(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
