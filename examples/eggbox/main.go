// Eggbox is a likelihood with many equal peaks.
// It reads "x y" from each line and answers with "@lnL VALUE".
package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
)

func logLike(x, y float64) float64 {
	return math.Pow(2+math.Cos(x/2)*math.Cos(y/2), 5)
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var x, y float64
		if _, err := fmt.Sscan(lines.Text(), &x, &y); err != nil {
			fmt.Println("@error expected x and y:", err)
			continue
		}
		fmt.Println("@lnL", logLike(x, y))
	}
}
