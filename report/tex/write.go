package tex

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// LaTeX writes the formula with the macros of the LaTeX kernel alone, so that it
// compiles in any document and can do nothing but print. It reports false if a
// character has no such form.
func (f Formula) LaTeX() (string, bool) {
	var w writer
	w.list(f)
	if w.Len() == 0 {
		return "{}", !w.failed // Two dollars in a row would start a display.
	}
	return w.String(), !w.failed
}

type writer struct {
	strings.Builder
	failed bool
}

var styleNames = map[style]string{roman: `\mathrm`, bold: `\mathbf`, script: `\mathcal`, blackboard: `\mathbf`}

func (w *writer) list(f Formula) {
	for i := 0; i < len(f); i++ {
		n := f[i]
		if n.styled() {
			w.WriteString(styleNames[n.style] + "{" + string(n.r))
			for n.sub == nil && n.sup == nil && i+1 < len(f) && f[i+1].styled() && f[i+1].style == n.style {
				i++
				n = f[i]
				w.WriteRune(n.r)
			}
			w.WriteString("}")
		} else {
			w.node(n)
		}
		if n.sub != nil {
			w.braced("_", n.sub)
		}
		if n.sup != nil {
			w.braced("^", n.sup)
		}
	}
}

// styled reports whether the node is a letter that needs a macro for its style.
func (n node) styled() bool {
	return n.kind == character && isLatin(n.r) && n.style != italic && (n.style != script || unicode.IsUpper(n.r))
}

func (w *writer) braced(prefix string, f Formula) {
	w.WriteString(prefix + "{")
	w.list(f)
	w.WriteString("}")
}

func (w *writer) node(n node) {
	switch n.kind {
	case character:
		w.character(n)
	case space:
		if n.width < spaces[" "] {
			w.WriteString(`\,`)
		} else {
			w.WriteString(`\ `)
		}
	case group:
		w.braced("", n.body)
	case function:
		w.WriteString(`\`)
		for _, letter := range n.body {
			w.WriteRune(letter.r)
		}
		w.WriteString(" ")
	case accent:
		w.WriteString("{")
		w.braced(`\`+accentMacros[n.r], n.body)
		w.WriteString("}")
	case root:
		w.braced(`\sqrt`, n.body)
	case fraction:
		w.braced(`\frac`, n.body)
		w.braced("", n.denominator)
	}
}

func (w *writer) character(n node) {
	r := n.r
	if same, ok := lookalikes[r]; ok {
		r = same
	}
	name, named := macros[r]
	switch parts := []rune(norm.NFKD.String(string(r))); {
	case named && isLatin(rune(name[0])):
		w.WriteString(`\` + name + " ")
	case named:
		w.WriteString(`\` + name)
	case r == '\'':
		w.WriteString("{'}") // Bare, it is a superscript and may clash with another.
	case r <= unicode.MaxASCII:
		w.WriteRune(r)
	case '₀' <= r && r <= '₉':
		w.WriteString("{{}_" + string(parts) + "}")
	case strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹", r):
		w.WriteString("{{}^" + string(parts) + "}")
	case len(parts) == 1 && parts[0] != r:
		w.list(Formula{{kind: group, body: Formula{{r: parts[0], style: n.style}}}})
	case len(parts) == 2 && accentMacros[parts[1]] != "":
		w.node(node{kind: accent, r: parts[1], body: Formula{{r: parts[0], style: n.style}}})
	default:
		w.failed = true
	}
}
