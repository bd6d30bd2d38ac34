// One likelihood in four languages. Each notes its calls in a file of its
// language's name, and is slow while the file "slow" exists.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	nestling "github.com/nestling/nestling/client/go"
)

func main() {
	record, err := os.OpenFile("go", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	worker := nestling.Worker{LogLike: func(x, _ []float64) (float64, error) {
		fmt.Fprintln(record)
		if _, err := os.Stat("slow"); err == nil {
			time.Sleep(time.Second / 5)
		}
		return -(x[0]*x[0]+x[1]*x[1])/2 - math.Log(2*math.Pi), nil
	}}
	log.Fatal(worker.Join(context.Background(), os.Args[1], "group"))
}
