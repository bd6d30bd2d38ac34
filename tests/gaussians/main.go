// Command gaussians is the likelihood of the stored runs in tests/testdata, so its
// values must never change. It takes any number of parameters from two up, and is
// normalised well within a box from -5 to 5.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	twin  = flag.Bool("twin", false, "put a third of the mass in a second mode")
	bend  = flag.Float64("bend", 0, "the curvature of the first two parameters")
	shift = flag.Float64("shift", 0, "a constant to add to ln L")
	sleep = flag.Duration("sleep", 0, "the time of a call")
)

func logNormal(x, mean, sd float64) float64 {
	return -(x-mean)*(x-mean)/(2*sd*sd) - math.Log(sd*math.Sqrt(2*math.Pi))
}

func logLike(x []float64) float64 {
	first := logNormal(x[0], 0, 0.5)
	if *twin {
		left, right := logNormal(x[0], -2, 0.3)+math.Log(2.0/3), logNormal(x[0], 2, 0.2)+math.Log(1.0/3)
		first = max(left, right) + math.Log1p(math.Exp(-math.Abs(left-right)))
	}
	sum := first + logNormal(x[1], *bend*x[0]*x[0], 0.3)
	for j := 2; j < len(x); j++ {
		sum += logNormal(x[j], 0.5*x[j-1], 0.4)
	}
	return sum
}

func main() {
	flag.Parse()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var x []float64
		for field := range strings.FieldsSeq(lines.Text()) {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				log.Fatal(err)
			}
			x = append(x, value)
		}
		time.Sleep(*sleep)
		fmt.Println("@lnL", logLike(x)+*shift, x[0]+x[1])
	}
}
