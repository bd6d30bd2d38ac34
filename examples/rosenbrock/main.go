// Rosenbrock is a likelihood with one narrow, curved valley.
// It reads any number of parameters from each line and answers with "@lnL VALUE".
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

func logLike(x []float64) float64 {
	sum := 0.0
	for i := 1; i < len(x); i++ {
		across, along := x[i]-x[i-1]*x[i-1], 1-x[i-1]
		sum += 100*across*across + along*along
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
