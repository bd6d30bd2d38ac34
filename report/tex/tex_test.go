package tex

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabelsAreWrittenBackSafely(t *testing.T) {
	for _, test := range []struct{ name, latex, want string }{
		{"x", `\Omega_{\rm m} h^2`, `\Omega _{\mathrm{m}}h^{2}`},
		{"x", `$H_0$`, `H_{0}`},
		{"x", `mass $m$`, `{\mathrm{mass}\ }m`},
		{"x", `a_1_2^{b`, `a_{12}^{b}`},
		{"x", `\input{/etc/hosts} 5%`, `{\mathrm{input}}{/etc/hosts}5\%`},
		{"omega_m", "", `\omega _{m}`},
		{"x12", "", `x_{12}`},
		{"σ8", "", `\sigma _{8}`},
		{"log_A&é", "", `{\mathrm{log}\_\mathrm{A}\&{\acute{\mathrm{e}}}}`},
	} {
		if got, ok := Parse(Label(test.name, test.latex)).LaTeX(); got != test.want || !ok {
			t.Errorf("name %q, latex %q: got %q, %t; want %q", test.name, test.latex, got, ok, test.want)
		}
	}
	if got, ok := Parse(Label("质量", "")).LaTeX(); ok {
		t.Errorf("LaTeX cannot typeset %q", got)
	}
}

func TestTheFontHasEverySymbol(t *testing.T) {
	var labels []string
	for name := range symbols {
		labels = append(labels, `\`+name)
	}
	for name := range accents {
		labels = append(labels, `\`+name+" x")
	}
	for name := range styleMacros {
		labels = append(labels, `\`+name+"{ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789}")
	}
	for _, label := range labels {
		if box := Parse(label).Typeset(); box.Incomplete || len(box.outline) == 0 {
			t.Errorf("%s cannot be drawn", label)
		}
	}
}

// garbage returns labels made at random from all that the parser treats specially.
func garbage(n int) []string {
	pieces := strings.Fields(`{ } { } _ ^ _ ^ $ % # & ~ ' ' \ \\ x y 2 - é ² ₁ Ω µ ﬁ ª [ * ! " \alpha \frac \sqrt \hat \bar \rm \cal ` +
		`\text \mathrm \mathbb \ln \left \, \unknown \end \par \{ \_ ^^`)
	pieces = append(pieces, " ", "\n\n", "\x00")
	random := rand.New(rand.NewPCG(1, 1))
	labels := []string{"", strings.Repeat("{", 500), strings.Repeat(`\hat`, 100), strings.Repeat("x^{", 150)}
	for name := range symbols {
		labels = append(labels, `\`+name+"_1")
	}
	for range n {
		var label strings.Builder
		for range 1 + random.IntN(12) {
			label.WriteString(pieces[random.IntN(len(pieces))])
		}
		labels = append(labels, label.String())
	}
	return labels
}

func TestAnyLabelCanBeTypeset(t *testing.T) {
	for _, label := range garbage(1000) {
		if box := Parse(Label("x", label)).Typeset(); !(box.Width >= 0) || math.IsInf(box.Width+box.Ascent+box.Descent, 0) {
			t.Errorf("%q has width %g, ascent %g and descent %g", label, box.Width, box.Ascent, box.Descent)
		}
	}
}

func TestAnyLabelCompiles(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil {
		t.Skip("pdflatex is not installed")
	}
	var document strings.Builder
	document.WriteString("\\documentclass{article}\\begin{document}\n")
	for _, label := range garbage(1500) {
		for _, latex := range []string{Label("x", label), Label(label, "")} {
			if safe, ok := Parse(latex).LaTeX(); ok {
				document.WriteString(`\begin{tabular}{l}$` + safe + "$\\\\\\end{tabular}\\par\n")
			}
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "labels.tex"), []byte(document.String()+`\end{document}`), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("pdflatex", "-halt-on-error", "-draftmode", "-no-shell-escape", "labels.tex")
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output[max(len(output)-800, 0):])
	}
}
