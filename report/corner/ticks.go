package corner

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// An axis has room for so many ticks, and a tick's label for so many digits.
const maxTicks, maxTickDigits = 6, 5

type tick struct {
	position float64
	label    string // LaTeX.
}

// ticks returns round ticks, and the axis's label. If they would need too many
// digits, an offset or a power of ten moves from the ticks to the label. A view
// that cannot be measured has none.
func (a *axis) ticks() (ticks []tick, label string) {
	label = a.label
	if a.logarithmic {
		label = `\log_{10} ` + label
	}
	width, size := a.end-a.start, max(math.Abs(a.start), math.Abs(a.end))
	if !measurable(a.start, a.end) {
		return nil, label
	}
	offset := 0.0
	if size > 3000*width {
		offset = roundest(a.start, a.end)
		sign := " - "
		if offset < 0 {
			sign = " + "
		}
		label += sign + texFloat(math.Abs(offset))
	}
	start, end := a.start-offset, a.end-offset
	multiple, place := tickStep(start, end, a.column.Integer)
	top := int(math.Floor(math.Log10(max(math.Abs(start), math.Abs(end)))))
	exponent := 0
	if max(top, 0)+1+max(-place, 0) > maxTickDigits {
		exponent = top
		if offset != 0 {
			label = "(" + label + ")"
		}
		label += fmt.Sprintf(`\,/\,10^{%d}`, exponent)
	}
	step := multiple * math.Pow10(place)
	for i := range maxTicks {
		k := math.Ceil(start/step-1e-9) + float64(i)
		if k > end/step+1e-9 {
			break
		}
		text := strconv.FormatFloat(k*multiple*math.Pow10(place-exponent), 'f', max(exponent-place, 0), 64)
		if k == 0 {
			text = strings.TrimPrefix(text, "-")
		}
		ticks = append(ticks, tick{(k*step - start) / width, text})
	}
	return ticks, label
}

// tickStep is the finest round step at which the labels have room.
func tickStep(start, end float64, integer bool) (multiple float64, place int) {
	place = int(math.Floor(math.Log10(end-start))) - 1
	if integer {
		place = max(place, 0)
	}
	top := int(math.Floor(math.Log10(max(math.Abs(start), math.Abs(end)))))
	for coarsest := place + 2; place < coarsest; place++ {
		digits := max(top, 0) + 1 + max(-place, 0)
		if digits > maxTickDigits {
			digits = top - place + 1
		}
		if start < 0 {
			digits++
		}
		room := 5.2
		if digits >= 4 {
			room = 4.2
		}
		for _, multiple := range []float64{1, 2, 4, 5} {
			steps := (end - start) / (multiple * math.Pow10(place))
			// Fours are a last resort, where fives would give too few ticks.
			if steps <= room && (multiple != 4 || steps < 3) {
				return multiple, place
			}
		}
	}
	return 1, place
}

// roundest returns the number with the fewest digits between start and end.
func roundest(start, end float64) float64 {
	middle := start + (end-start)/2
	for digits := 1; digits < 17; digits++ {
		x, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'g', digits, 64), 64)
		if start <= x && x <= end {
			return x
		}
	}
	return middle
}

func texFloat(x float64) string {
	if x >= 1e-4 && x < 1e12 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	mantissa, digits, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(digits)
	return fmt.Sprintf(`%s \times 10^{%d}`, mantissa, exponent)
}
