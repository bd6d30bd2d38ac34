package tex

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/stix/stix2mathregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"
)

var mathFont = sync.OnceValue(func() *sfnt.Font {
	parsed, err := sfnt.Parse(stix2mathregular.TTF)
	if err != nil {
		panic(err) // The font is part of the binary.
	}
	return parsed
})

// glyph returns a character's outline, one em high.
func glyph(r rune) Box {
	const em = 1000
	face := mathFont()
	var buffer sfnt.Buffer
	index, err := face.GlyphIndex(&buffer, r)
	if err != nil || index == 0 {
		return Box{Incomplete: true}
	}
	bounds, advance, err := face.GlyphBounds(&buffer, index, fixed.I(em), font.HintingNone)
	if err != nil {
		return Box{Incomplete: true}
	}
	segments, err := face.LoadGlyph(&buffer, index, fixed.I(em), nil)
	if err != nil {
		return Box{Incomplete: true}
	}
	ems := func(x fixed.Int26_6) float64 { return float64(x) / float64(fixed.I(em)) }
	point := func(p fixed.Point26_6) vg.Point { return vg.Point{X: vg.Length(ems(p.X)), Y: vg.Length(-ems(p.Y))} }
	box := Box{
		Width: ems(advance), Ascent: -ems(bounds.Min.Y), Descent: ems(bounds.Max.Y),
		inkLeft: ems(bounds.Min.X), inkRight: ems(bounds.Max.X),
	}
	for _, s := range segments {
		switch s.Op {
		case sfnt.SegmentOpMoveTo:
			box.outline.Move(point(s.Args[0]))
		case sfnt.SegmentOpLineTo:
			box.outline.Line(point(s.Args[0]))
		case sfnt.SegmentOpQuadTo:
			box.outline.QuadTo(point(s.Args[0]), point(s.Args[1]))
		case sfnt.SegmentOpCubeTo:
			box.outline.CubeTo(point(s.Args[0]), point(s.Args[1]), point(s.Args[2]))
		}
	}
	return box
}

// The first letter of each alphabet in Unicode's Mathematical Alphanumeric
// Symbols, and the letters that older blocks already held.
var (
	capitalA = map[style]rune{italic: '𝐴', bold: '𝐀', script: '𝒜', blackboard: '𝔸'}
	smallA   = map[style]rune{italic: '𝑎', bold: '𝐚', script: '𝑎', blackboard: '𝕒'}
	variants = map[style]*strings.Replacer{
		italic:     strings.NewReplacer("h", "ℎ", "ϵ", "𝜖", "ϑ", "𝜗", "ϕ", "𝜙", "ϱ", "𝜚", "ϖ", "𝜛"),
		script:     strings.NewReplacer("h", "ℎ", "B", "ℬ", "E", "ℰ", "F", "ℱ", "H", "ℋ", "I", "ℐ", "L", "ℒ", "M", "ℳ", "R", "ℛ"),
		blackboard: strings.NewReplacer("C", "ℂ", "H", "ℍ", "N", "ℕ", "P", "ℙ", "Q", "ℚ", "R", "ℝ", "Z", "ℤ"),
	}
)

// styledRune is the character that draws r in a style.
func styledRune(r rune, s style) rune {
	if unicode.Is(unicode.Greek, r) {
		s = italic // As in TeX, small Greek letters always slant, and capitals never do.
	}
	if replacer, ok := variants[s]; ok {
		r = []rune(replacer.Replace(string(r)))[0]
	}
	switch {
	case r == '\'':
		return '′'
	case r == '*':
		return '∗'
	case s == roman:
		return r
	case r == '-':
		return '−'
	case 'A' <= r && r <= 'Z':
		return capitalA[s] + r - 'A'
	case 'a' <= r && r <= 'z':
		return smallA[s] + r - 'a'
	case 'α' <= r && r <= 'ω':
		return '𝛼' + r - 'α'
	}
	return r
}
