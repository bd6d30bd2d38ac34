// Sz-clusters is the likelihood of one galaxy cluster in a simulated map of the
// Sunyaev-Zel'dovich effect, after Hobson and McLachlan (2003). It reads
// "x y amplitude radius" from each line and answers with "@lnL VALUE".
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
)

func main() {
	list := flag.Bool("planted", false, "print the planted clusters, and exit")
	flag.Parse()
	sky, planted := simulate()
	if *list {
		fmt.Println("#     x       y  amplitude  radius")
		for _, c := range planted {
			fmt.Printf("%7.2f %7.2f %10.2f %7.2f\n", c.x, c.y, c.amplitude, c.radius)
		}
		return
	}

	fmt.Println("@params x y amplitude radius")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var c cluster
		if _, err := fmt.Sscan(lines.Text(), &c.x, &c.y, &c.amplitude, &c.radius); err != nil {
			fmt.Println("@error expected x, y, amplitude and radius:", err)
			continue
		}
		fmt.Println("@lnL", sky.logLike(c))
	}
}
