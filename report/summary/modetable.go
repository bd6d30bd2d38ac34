package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	lineWidth = 100
	// mostModeParameters keeps a long vector from burying the rest of the summary.
	mostModeParameters = 100
)

// modeTable has a line for each mode. If that is too wide it has a column for each,
// and if that is too, the lines go on in further blocks.
func (s Summary) modeTable(all bool) string {
	if len(s.Modes) < 2 {
		return ""
	}
	modes, omitted := s.Modes, ""
	order, separating := s.SeparatingOrder()
	if !all {
		modes, omitted = s.StrongestModes()
		if len(order) > mostModeParameters {
			omitted = strings.TrimSpace(fmt.Sprintf("%s\nOnly %d of the %d parameters are shown.", omitted, mostModeParameters, len(order)))
			order = order[:mostModeParameters]
		}
	}
	rows := s.modeCells(modes, order)
	parts := blocks(rows)
	if turned := blocks(transposed(rows)); len(parts) > 1 && len(turned) == 1 {
		parts = turned
	}
	text := fmt.Sprintf("The table above spans %d separate modes. Here is the mean ± sd in each.\n", len(s.Modes))
	if separating == 1 && len(order) > 1 {
		text += "The first parameter separates them.\n"
	} else if 0 < separating && separating < len(order) {
		text += fmt.Sprintf("The first %d parameters separate them.\n", separating)
	}
	text += strings.Join(parts, "\n")
	if omitted != "" {
		text += omitted + " nestling show --all and result.json have them all.\n"
	}
	return text
}

func (s Summary) modeCells(modes []Mode, order []int) [][]string {
	rows := [][]string{{"Mode", "Share", "ln Z"}}
	for _, j := range order {
		rows[0] = append(rows[0], s.Parameters[j].Name)
	}
	for i, mode := range modes {
		row := []string{strconv.Itoa(i + 1), percent(mode.Probability), mode.Quoted()}
		for _, j := range order {
			cell := "n/a"
			if j < len(mode.Parameters) {
				cell = WithError(mode.Parameters[j].Mean, mode.Parameters[j].SD)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

func transposed(rows [][]string) [][]string {
	columns := make([][]string, len(rows[0]))
	for _, row := range rows {
		for j, cell := range row {
			columns[j] = append(columns[j], cell)
		}
	}
	return columns
}

// blocks cuts a table into ones that fit a line, each of which repeats the first column.
func blocks(rows [][]string) (tables []string) {
	width := func(column []string) (most int) {
		for _, cell := range column {
			most = max(most, uniseg.StringWidth(printable(cell)))
		}
		return most
	}
	columns := transposed(rows)
	for rest := columns[1:]; len(rest) > 0; {
		n := 0
		for used := width(columns[0]); n < len(rest); n++ {
			if used += columnGap + width(rest[n]); used > lineWidth && n > 0 {
				break
			}
		}
		tables, rest = append(tables, table(transposed(slices.Concat(columns[:1], rest[:n])))), rest[n:]
	}
	return tables
}
