package tex

import "strings"

// symbols are the macros of the LaTeX kernel that stand for one character.
// Where two share a character, the first is the one that is written.
var symbols, macros = symbolTables(`
	alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ vartheta ϑ iota ι kappa κ
	lambda λ mu μ nu ν xi ξ pi π varpi ϖ rho ρ varrho ϱ sigma σ varsigma ς tau τ upsilon υ phi ϕ varphi φ
	chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Upsilon Υ Phi Φ Psi Ψ Omega Ω
	ell ℓ hbar ℏ partial ∂ nabla ∇ infty ∞ prime ′ Re ℜ Im ℑ aleph ℵ emptyset ∅ angle ∠ sharp ♯
	odot ⊙ oplus ⊕ otimes ⊗ star ⋆ ast ∗ bullet ∙ circ ∘ dagger † ddagger ‡ perp ⊥ bot ⊥ parallel ∥ | ∥ top ⊤
	pm ± mp ∓ times × cdot ⋅ div ÷ leq ≤ le ≤ geq ≥ ge ≥ neq ≠ ne ≠ ll ≪ gg ≫ sim ∼ simeq ≃ approx ≈
	equiv ≡ propto ∝ in ∈ to → rightarrow → leftarrow ← uparrow ↑ downarrow ↓ leftrightarrow ↔
	langle ⟨ rangle ⟩ vert | lvert | rvert | mid | ldots … dots … cdots ⋯ sum ∑ prod ∏ int ∫ surd √
	{ { } } _ _ % % # # & & $ $ backslash \ wedge ∧ vee ∨ cap ∩ cup ∪`)

func symbolTables(pairs string) (map[string]rune, map[rune]string) {
	characters, names := map[string]rune{}, map[rune]string{}
	fields := strings.Fields(pairs)
	for i := 0; i < len(fields); i += 2 {
		r := []rune(fields[i+1])[0]
		characters[fields[i]] = r
		if _, taken := names[r]; !taken {
			names[r] = fields[i]
		}
	}
	return characters, names
}

// lookalikes maps characters to others that are drawn the same.
var lookalikes = map[rune]rune{
	'−': '-', 'µ': 'μ', '·': '⋅', '☉': '⊙', '^': '∧', '~': '∼', 'ο': 'o',
	'Α': 'A', 'Β': 'B', 'Ε': 'E', 'Ζ': 'Z', 'Η': 'H', 'Ι': 'I', 'Κ': 'K',
	'Μ': 'M', 'Ν': 'N', 'Ο': 'O', 'Ρ': 'P', 'Τ': 'T', 'Χ': 'X',
}

// accents maps each accent's macro to its combining character.
var accents, accentMacros = symbolTables("hat \u0302 widehat \u0302 bar \u0304 overline \u0304 tilde \u0303 " +
	"widetilde \u0303 dot \u0307 ddot \u0308 vec \u20d7 acute \u0301 grave \u0300 check \u030c breve \u0306 mathring \u030a")

// style is an alphabet of mathematics.
type style int

const (
	italic style = iota
	roman
	bold
	script
	blackboard
)

// styleMacros set the style of their argument, and styleSwitches that of the
// rest of their group.
var (
	styleMacros = map[string]style{
		"mathrm": roman, "mathsf": roman, "mathtt": roman, "operatorname": roman, "mathit": italic,
		"mathbf": bold, "boldsymbol": bold, "bm": bold, "mathcal": script, "mathscr": script, "mathbb": blackboard,
		"text": roman, "textrm": roman, "textsf": roman, "texttt": roman, "textsc": roman, "textnormal": roman,
		"mbox": roman, "textit": italic, "textbf": bold,
	}
	styleSwitches = map[string]style{"rm": roman, "sf": roman, "tt": roman, "it": italic, "bf": bold, "cal": script}
)

// spaces are widths in ems. Macros that only change a size have none.
var spaces = map[string]float64{
	",": 0.17, ":": 0.22, ";": 0.28, " ": 0.25, "quad": 1, "qquad": 2, "!": 0, "\\": 0.25,
	"left": 0, "right": 0, "big": 0, "Big": 0, "bigl": 0, "bigr": 0, "Bigl": 0, "Bigr": 0, "limits": 0,
	"displaystyle": 0, "textstyle": 0, "scriptstyle": 0, "scriptscriptstyle": 0, "ensuremath": 0,
}

var functions = strings.Fields("ln log lg exp sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan " +
	"min max det arg dim lim sup inf deg")
