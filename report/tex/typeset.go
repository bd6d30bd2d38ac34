package tex

import (
	"strings"

	"gonum.org/v1/plot/vg"
)

// Box is typeset text, measured in ems from the left end of its baseline. It
// holds outlines, so it looks the same in every file format and needs no font.
type Box struct {
	Width, Ascent, Descent float64
	// Incomplete means that the font lacks one of the characters.
	Incomplete bool

	outline           vg.Path
	inkLeft, inkRight float64 // Set for single glyphs only.
}

// Outline returns the shapes to fill, with each point passed through place.
func (b Box) Outline(place func(x, y float64) vg.Point) vg.Path {
	moved := func(p vg.Point) vg.Point { return place(float64(p.X), float64(p.Y)) }
	path := make(vg.Path, len(b.outline))
	for i, step := range b.outline {
		path[i] = vg.PathComp{Type: step.Type, Pos: moved(step.Pos)}
		for _, control := range step.Control {
			path[i].Control = append(path[i].Control, moved(control))
		}
	}
	return path
}

// put draws part, scaled, with its origin at (x, y).
func (b *Box) put(part Box, x, y, scale float64) {
	b.outline = append(b.outline, part.Outline(func(px, py float64) vg.Point {
		return vg.Point{X: vg.Length(x + scale*px), Y: vg.Length(y + scale*py)}
	})...)
	b.Width = max(b.Width, x+scale*part.Width)
	b.Ascent, b.Descent = max(b.Ascent, y+scale*part.Ascent), max(b.Descent, scale*part.Descent-y)
	b.Incomplete = b.Incomplete || part.Incomplete
}

const ruleThickness = 0.05

// rule is a horizontal line that stands on the baseline.
func rule(width float64) Box {
	b := Box{Width: width, Ascent: ruleThickness}
	b.outline.Move(vg.Point{})
	b.outline.Line(vg.Point{X: vg.Length(width)})
	b.outline.Line(vg.Point{X: vg.Length(width), Y: ruleThickness})
	b.outline.Line(vg.Point{Y: ruleThickness})
	return b
}

// Text typesets plain words.
func Text(text string) Box {
	var b Box
	for _, r := range text {
		b.put(glyph(r), b.Width, 0, 1)
	}
	return b
}

// Typeset lays the formula out by a small part of TeX's rules.
func (f Formula) Typeset() Box { return f.typeset(false) }

const (
	relations = "=<>≤≥≠≪≫∼≃≈≡∝∈→←↔"
	operators = "+-−±∓×⋅÷"
	openers   = "([{⟨/,|"
)

func (n node) isOneOf(characters string) bool {
	return n.kind == character && strings.ContainsRune(characters, n.r)
}

func (f Formula) typeset(small bool) Box {
	var b Box
	for i, n := range f {
		var before, after float64
		switch {
		case small:
		case n.isOneOf(relations):
			before, after = 0.25, 0.25
		case n.isOneOf(operators) && n.style != roman && i > 0 && !f[i-1].isOneOf(relations+operators+openers):
			before, after = 0.18, 0.18
		case n.isOneOf(",;"), n.kind == function && i+1 < len(f) && !f[i+1].isOneOf(openers):
			after = 0.17
		}
		if n.kind == function && i > 0 && f[i-1].kind != function && !f[i-1].isOneOf(relations+operators+openers) {
			before = 0.17
		}
		b.put(n.withIndices(n.typeset(small)), b.Width+before, 0, 1)
		b.Width += after
	}
	return b
}

func (n node) withIndices(base Box) Box {
	const scale = 0.7
	// A slanted letter leans over its own width. Only a subscript tucks under it.
	tucked, leaning := base.Width, max(base.Width, base.inkRight)
	base.Width = leaning
	if n.sub == nil && n.sup == nil {
		return base
	}
	raise, drop := max(0.38, base.Ascent-0.35), max(0.18, base.Descent-0.1)
	if n.sub != nil && n.sup != nil {
		raise, drop = max(raise, 0.42), max(drop, 0.27)
	}
	base.put(n.sup.typeset(true), leaning+0.02, raise, scale)
	base.put(n.sub.typeset(true), tucked+0.02, -drop, scale)
	base.Width += 0.04
	return base
}

func (n node) typeset(small bool) Box {
	var b Box
	body := n.body.typeset(small || n.kind == fraction)
	switch n.kind {
	case character:
		return glyph(styledRune(n.r, n.style))
	case space:
		b.Width = n.width
	case group, function:
		return body
	case accent:
		b.put(body, 0, 0, 1)
		mark := glyph(n.r)
		if n.r == accents["bar"] {
			b.put(rule(0.8*body.Width), 0.15*body.Width, body.Ascent+0.08, 1)
			break
		}
		b.put(mark, 0.56*body.Width-(mark.inkLeft+mark.inkRight)/2, body.Ascent+0.06+mark.Descent, 1)
		b.Width = body.Width
	case root:
		sign := glyph('√')
		top := body.Ascent + 0.15
		scale := (top + body.Descent + 0.1) / (sign.Ascent + sign.Descent)
		b.put(sign, 0, top-scale*sign.Ascent, scale)
		left := scale*sign.inkRight - 0.03
		b.put(rule(body.Width+0.05), left, top-ruleThickness, 1)
		b.put(body, left, 0, 1)
	case fraction:
		const scale, axis, gap = 0.75, 0.23, 0.1
		under := n.denominator.typeset(true)
		width := scale*max(body.Width, under.Width) + 0.1
		b.put(body, (width-scale*body.Width)/2, axis+ruleThickness+gap+scale*body.Descent, scale)
		b.put(under, (width-scale*under.Width)/2, axis-gap-scale*under.Ascent, scale)
		b.put(rule(width), 0, axis, 1)
	}
	return b
}
