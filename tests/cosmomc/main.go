// Command cosmomc stands in for CosmoMC under action = 4. It reads the same
// settings, opens the same paths, applies the same priors and prints the same lines.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
)

func numbers(text string) (values []float64) {
	for field := range strings.FieldsSeq(text) {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil {
			log.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

func read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return string(data)
}

// f11 is Fortran's F11.3.
func f11(value float64) string {
	if text := fmt.Sprintf("%11.3f", value); len(text) == 11 {
		return text
	}
	return strings.Repeat("*", 11)
}

func penalty(value float64, gaussian []float64) float64 {
	if len(gaussian) == 0 {
		return 0
	}
	pull := (value - gaussian[0]) / gaussian[1]
	return pull * pull / 2
}

func main() {
	ini := map[string]string{}
	for line := range strings.Lines(read(os.Args[1])) {
		key, value, _ := strings.Cut(line, "=")
		ini[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if ini["action"] != "4" || ini["test_check_compare"] != "" {
		log.Fatal("this would start a chain, or check one value")
	}
	directories := strings.NewReplacer("%LOCALDIR%", "./", "%DATASETDIR%", "data/")
	read("./camb/fortran/HighLExtrapTemplate_lenspotentialCls.dat")
	measured := numbers(read(directories.Replace(ini["measurements"])))
	names := strings.Fields(read("paramnames/params_CMB.paramnames"))
	read("./" + ini["propose_matrix"]) // Though no chain is run.
	if err := os.WriteFile(ini["root_dir"]+ini["file_root"]+".inputparams", nil, 0o600); err != nil {
		log.Fatal(err)
	}
	centres, total := map[string]float64{}, 0.0
	for _, name := range names {
		line := numbers(ini["param["+name+"]"])
		centres[name] = line[0]
		if len(line) == 5 && line[4] != 0 {
			total += penalty(line[0], numbers(ini["prior["+name+"]"]))
		}
	}
	sum, weights := 0.0, numbers(ini["linear_combination_weights[sum]"])
	for i, name := range strings.Fields(ini["linear_combination[sum]"]) {
		sum += weights[i] * centres[name]
	}
	total += penalty(sum, numbers(ini["prior[sum]"]))

	data := centres["offset"] + penalty(centres["x"], measured[:2]) + penalty(centres["y"], measured[2:])
	if centres["x"] > 4 {
		data += 1e7 // Too large to print.
	}
	total += data
	fmt.Println("    loglike     chi-sq")
	fmt.Println(f11(data) + f11(2*data) + "   BAO: stand-in")
	if centres["x"] < -1 {
		fmt.Println(" Test likelihoods done, parameter point rejected (logZero or outside prior)")
		return
	}
	fmt.Println("Test likelihoods done, total logLike, chi-eq = " + f11(total) + f11(2*total))
}
