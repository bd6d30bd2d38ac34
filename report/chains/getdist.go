package chains

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/report/tex"
)

// GetDistFiles lists the files of a GetDist chain.
func GetDistFiles(root string) []string {
	return []string{root + ".txt", root + ".paramnames", root + ".ranges", root + ".properties.ini"}
}

// GetDist is a GetDist chain: rows of weight, −ln posterior and parameters.
// It leaves out a derived parameter that is undefined in part of the posterior,
// since one such column makes GetDist fail on the statistics of all.
func GetDist(root string, source *posterior.Source) []owned.File {
	samples := source.Result.Samples
	var defined []int
	for j, share := range undefinedShares(source, samples, posterior.Weights(samples)) {
		if share <= posterior.NegligibleShare {
			defined = append(defined, j)
		}
	}
	return append(
		description(root, resample.At(source.Columns, defined), source),
		tableFile(root+".txt", source, func(t *textWriter) {
			eachSample(source, samples, func(weight float64, number int, row []float64) {
				t.reals(weight, -source.LogLikes[number]-source.LogPrior(row))
				for _, j := range defined {
					t.reals(row[j])
				}
				t.text("\n")
			})
		}),
	)
}

// description is the files that tell GetDist and anesthetic what the columns are.
func description(root string, columns []posterior.Column, source *posterior.Source) []owned.File {
	var names, ranges strings.Builder
	for j, name := range safeNames(columns) {
		column := columns[j]
		fmt.Fprintf(&ranges, "%s %s %s", name, bound(column.Min), bound(column.Max))
		if column.Periodic {
			ranges.WriteString(" periodic")
		}
		ranges.WriteString("\n")
		if column.Derived {
			name += "*"
		}
		label := labelEscaper.Replace(tex.Label(column.Name, column.Latex))
		fmt.Fprintf(&names, "%s\t%s\n", name, strings.Join(strings.FieldsFunc(label, separates), " "))
	}
	// Without burn_removed, a user's ignore_rows would cut weighted samples.
	properties := "sampler = nested\nburn_removed = T\n"
	if source.Emulated {
		properties += "posterior = emulated\n"
	}
	if source.Result != nil && source.Result.Exchangeable != nil {
		groups, _ := json.Marshal(summary.ComponentNames(source.Result.Exchangeable, func(j int) string { return source.Columns[j].Name })) // Text always encodes.
		properties += fmt.Sprintf("exchangeable = %s\n", groups)
	}
	return []owned.File{
		owned.Text(root+".paramnames", names.String()),
		owned.Text(root+".ranges", ranges.String()),
		owned.Text(root+".properties.ini", properties),
	}
}

// GetDist takes # in a label for a comment and ! for a backslash, so each gives
// way to a sign that looks like it.
var labelEscaper = strings.NewReplacer(`\#`, `\sharp `, "#", `\sharp `, `\!`, "{}", "!", "\u01c3")

func separates(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

func bound(x float64) string {
	if !posterior.Finite(x) {
		return "N"
	}
	return shortest(x)
}

// safeNames returns distinct names that both readers accept. A name that is
// fine as it is never changes.
func safeNames(columns []posterior.Column) []string {
	// anesthetic would overwrite a parameter with its own column of that name.
	taken := map[string]bool{"logL": true, "logL_birth": true, "nlive": true, "logP": true, "chain": true}
	clean := func(r rune) rune {
		if separates(r) || r == '*' || r == '?' {
			return '_'
		}
		return r
	}
	names := make([]string, len(columns))
	for j, column := range columns {
		if !taken[column.Name] && strings.Map(clean, column.Name) == column.Name {
			names[j], taken[column.Name] = column.Name, true
		}
	}
	for j, column := range columns {
		if names[j] == "" {
			name := strings.Map(clean, column.Name)
			for taken[name] {
				name += "_"
			}
			names[j], taken[name] = name, true
		}
	}
	return names
}
