// Rastrigin is a likelihood with a peak near every point of the integer lattice.
// It reads any number of parameters from each line and answers with "@lnL VALUE".
package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
)

func logLike(x []float64) float64 {
	sum := 0.0
	for _, xi := range x {
		sum += 10 + xi*xi - 10*math.Cos(2*math.Pi*xi)
	}
	return -sum
}

func answer(line string) string {
	var x []float64
	for field := range strings.FieldsSeq(line) {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return fmt.Sprint("@error ", err)
		}
		x = append(x, value)
	}
	return fmt.Sprint("@lnL ", logLike(x))
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(answer(lines.Text()))
	}
}
