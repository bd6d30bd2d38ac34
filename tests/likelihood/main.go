// Command likelihood is the worker of the end-to-end tests. It speaks the line
// protocol, and misbehaves to order.
package main

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	offset = flag.Float64("offset", 0, "added to every value")
	sleep  = flag.Duration("sleep", 0, "the time of a call")
	hang   = flag.Float64("hang", 0, "the chance that a call never returns")
	cured  = flag.Bool("cured", false, "calls that would fail succeed")
	exact  = flag.Bool("exact", false, "print @exact")
	sloped = flag.Bool("gradient", false, "print the gradient of pull, or else that of bowl")
	mean   = flag.Float64("mean", 0, "what pull measures")
	sd     = flag.Float64("sd", 1, "its error")
	record = flag.String("record", "", "a file to append each call's time and point to")
	pids   = flag.String("pids", "", "a file to append the process id to")
	seed   = flag.Uint64("seed", 0, "of the noise")
)

func normal(x, mean, sd float64) float64 {
	return -(x-mean)*(x-mean)/(2*sd*sd) - math.Log(sd*math.Sqrt(2*math.Pi))
}

// evaluate gives the log-likelihood, then any derived values.
func evaluate(name string, x, y float64) ([]float64, error) {
	peak := normal(x, 0, 0.5) + normal(y, 0, 0.5)
	switch name {
	case "gauss":
		return []float64{peak}, nil
	case "pull":
		return []float64{normal(x, *mean, *sd)}, nil
	case "bowl":
		return []float64{-(x*x + y*y) / 2}, nil
	case "slow-half":
		// Spinning, since a sleep this short would be rounded up.
		cost := 3 * time.Microsecond
		if x > 0 {
			cost *= 100
		}
		for start := time.Now(); time.Since(start) < cost; {
			continue
		}
		return []float64{peak}, nil
	case "failing-mode":
		if math.Hypot(x-2, y) < 0.6 && !*cured {
			return nil, errors.New("the solver diverged")
		}
		return []float64{math.Log(math.Exp(normal(x, -2, 0.3))/2+math.Exp(normal(x, 2, 0.3))/2) + normal(y, 0, 0.3)}, nil
	case "mostly-failing":
		if math.Abs(x) > 1.58 || math.Abs(y) > 1.58 {
			return nil, errors.New("out of the table's range")
		}
		return []float64{normal(x, 0, 0.2) + normal(y, 0, 0.2)}, nil
	case "broken":
		return nil, errors.New("cannot open spectrum.dat")
	case "nan":
		if x <= 0 {
			return []float64{math.NaN()}, nil
		}
		return []float64{math.Log(x * y)}, nil
	case "noisy":
		return []float64{peak + 0.5*noise(x, y)}, nil
	case "derived":
		return []float64{normal(x, 1, 0.3) + normal(y, 2, 0.4), x + y, x * y, 1e-120 * x}, nil
	case "nothing":
		return []float64{math.Inf(-1)}, nil
	}
	return nil, errors.New("no likelihood is called " + name)
}

var visits = map[[2]float64]uint64{}

// noise is new each time that a process sees a point, yet the same in every run.
func noise(x, y float64) float64 {
	visits[[2]float64{x, y}]++
	key := sha256.Sum256(fmt.Append(nil, *seed, x, y, visits[[2]float64{x, y}]))
	return rand.New(rand.NewChaCha8(key)).NormFloat64()
}

func appendTo(path string) *os.File {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	return file
}

func main() {
	flag.Parse()
	if *pids != "" {
		fmt.Fprintln(appendTo(*pids), os.Getpid())
	}
	if *exact {
		fmt.Println("@exact")
	}
	var calls *os.File
	if *record != "" {
		calls = appendTo(*record)
	}
	for lines, call := bufio.NewScanner(os.Stdin), 1; lines.Scan(); call++ {
		var point [2]float64
		for i, field := range strings.Fields(lines.Text()) {
			var err error
			if point[i], err = strconv.ParseFloat(field, 64); err != nil {
				log.Fatal(err)
			}
		}
		awaitGate(call)
		killWorker(point[0], point[1])
		strike(call, lines.Text())
		if rand.Float64() < *hang {
			time.Sleep(time.Hour)
		}
		time.Sleep(*sleep)
		values, err := evaluate(flag.Arg(0), point[0], point[1])
		if calls != nil {
			fmt.Fprintln(calls, time.Now().UnixNano(), lines.Text())
		}
		if err != nil {
			fmt.Println("@error", err)
			continue
		}
		values[0] += *offset
		if *sloped && flag.Arg(0) == "pull" {
			fmt.Println("@grad", (*mean-point[0])/(*sd**sd))
		} else if *sloped {
			fmt.Println("@grad", -point[0], -point[1])
		}
		fmt.Println("@lnL", strings.Trim(fmt.Sprint(values), "[]"))
	}
}
