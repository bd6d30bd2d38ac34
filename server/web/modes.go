package web

import (
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
)

type modeRow struct {
	summary.Evidence
	Probability summary.Number `json:"probability"`
	Parameters  []modeValue    `json:"parameters"`
}

type modeValue struct {
	Name      string         `json:"name"`
	Mean      summary.Number `json:"mean"`
	SD        summary.Number `json:"sd"`
	Separates bool           `json:"separates"`
}

// modeRows has the strongest modes, each with all its parameters in the summary's order.
// A lone mode has none, since they are the posterior's.
func modeRows(s report.Summary) (rows []modeRow, omitted string) {
	modes, omitted := s.StrongestModes()
	if omitted != "" {
		omitted += " result.json has them all."
	}
	order, separating := s.SeparatingOrder()
	for _, mode := range modes {
		row := modeRow{mode.Evidence, mode.Probability, []modeValue{}}
		for k, j := range order {
			if len(modes) > 1 && j < len(mode.Parameters) {
				p := mode.Parameters[j]
				row.Parameters = append(row.Parameters, modeValue{p.Name, p.Mean, p.SD, k < separating})
			}
		}
		rows = append(rows, row)
	}
	return rows, omitted
}
