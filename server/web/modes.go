package web

import (
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
)

type modeRow struct {
	summary.Evidence
	Probability summary.Number `json:"probability"`
	// Leading is how many of the parameters it takes to tell this mode from the others.
	Leading    int         `json:"leading"`
	Parameters []modeValue `json:"parameters"`
}

type modeValue struct {
	Name string         `json:"name"`
	Mean summary.Number `json:"mean"`
	SD   summary.Number `json:"sd"`
}

// modeRows has the strongest modes, each with the summary's parameters and then all the rest.
// A lone mode has none, since they are the posterior's.
func modeRows(s report.Summary) (rows []modeRow, omitted string) {
	modes, sentences := s.ModeRows()
	if len(modes) < len(s.Modes) {
		omitted = sentences[0] + " result.json has them all."
	}
	order := s.SeparatingOrder()
	for i, mode := range modes {
		row := modeRow{mode.Evidence, mode.Probability, len(mode.Parameters), []modeValue{}}
		listed := map[string]bool{}
		for _, j := range order {
			if all := s.Modes[i].Parameters; j < len(all) {
				mode.Parameters = append(mode.Parameters, all[j])
			}
		}
		for _, p := range mode.Parameters {
			if len(modes) > 1 && !listed[p.Name] {
				listed[p.Name], row.Parameters = true, append(row.Parameters, modeValue{p.Name, p.Mean, p.SD})
			}
		}
		rows = append(rows, row)
	}
	return rows, omitted
}
