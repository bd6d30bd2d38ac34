// Desi-w0wa is the likelihood of a flat universe with evolving dark energy, given
// DESI DR2 baryon acoustic oscillations (arXiv:2503.14738) and the Union3
// supernovae (arXiv:2311.12098). Its argument is the data folder. It reads
// "Om hrd w0 wa M" from each line and answers with "@lnL VALUE". With
// -curved, the curvature Ok follows. With -only, it is one survey's term alone.
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
)

const (
	speedOfLight = 299792.458 // km/s
	supernovaH0  = 70         // km/s/Mpc. The offset M absorbs any other value.
)

type model struct{ omegaM, hrd, w0, wa, offset, omegaK float64 }

// radial is H0/H(z), ignoring radiation.
func (m model) radial(z float64) float64 {
	darkEnergy := math.Exp(3 * ((1+m.w0+m.wa)*math.Log1p(z) - m.wa*z/(1+z)))
	return 1 / math.Sqrt(m.omegaM*(1+z)*(1+z)*(1+z)+m.omegaK*(1+z)*(1+z)+(1-m.omegaM-m.omegaK)*darkEnergy)
}

// transverse is the integral of radial, by Simpson's rule, bent by any curvature.
func (m model) transverse(z float64) float64 {
	const panels = 64
	step, sum := z/panels, m.radial(z)-m.radial(0)
	for i := range panels {
		sum += 2*m.radial(float64(i)*step) + 4*m.radial((float64(i)+0.5)*step)
	}
	switch along, root := sum*step/6, math.Sqrt(math.Abs(m.omegaK)); {
	case m.omegaK > 0:
		return math.Sinh(root*along) / root
	case m.omegaK < 0:
		return math.Sin(root*along) / root
	default:
		return along
	}
}

// quantities are the predictions, by the names that DESI's file uses.
var quantities = map[string]func(m model, z float64) float64{
	"DM_over_rs": func(m model, z float64) float64 { return speedOfLight / (100 * m.hrd) * m.transverse(z) },
	"DH_over_rs": func(m model, z float64) float64 { return speedOfLight / (100 * m.hrd) * m.radial(z) },
	"DV_over_rs": func(m model, z float64) float64 {
		return speedOfLight / (100 * m.hrd) * math.Cbrt(z*math.Pow(m.transverse(z), 2)*m.radial(z))
	},
}

func modulus(m model, z float64) float64 {
	return 5*math.Log10((1+z)*speedOfLight/supernovaH0*m.transverse(z)) + 25 + m.offset
}

// logLike is -χ²/2.
func logLike(surveys []survey, m model) float64 {
	if m.w0+m.wa >= 0 { // There would be no era of matter.
		return math.Inf(-1)
	}
	chi2 := 0.0
	for _, s := range surveys {
		pulls := make([]float64, len(s.measurements))
		for i, measured := range s.measurements {
			pulls[i] = (measured.predict(m, measured.z) - measured.value - dot(pulls[:i], s.factor[i])) / s.factor[i][i]
		}
		chi2 += dot(pulls, pulls)
	}
	if math.IsNaN(chi2) { // The universe would have bounced before these redshifts.
		return math.Inf(-1)
	}
	return -chi2 / 2
}

func main() {
	log.SetFlags(0)
	curved := flag.Bool("curved", false, "take the curvature Ok as well")
	only := flag.String("only", "", "bao, which needs no M, or sn, which needs no hrd")
	flag.Parse()
	surveys, err := readSurveys(cmp.Or(flag.Arg(0), os.Getenv("NESTLING_DATA"), "data"))
	if err != nil {
		log.Fatal(err)
	}
	var m model
	names, values := "Om hrd w0 wa M", []any{&m.omegaM, &m.hrd, &m.w0, &m.wa, &m.offset}
	switch *only {
	case "bao":
		surveys, names, values = surveys[:1], "Om hrd w0 wa", values[:4]
	case "sn":
		surveys, names, values = surveys[1:], "Om w0 wa M", slices.Delete(values, 1, 2)
	case "":
	default:
		log.Fatalf("-only is %q; give bao or sn", *only)
	}
	if *curved {
		names, values = names+" Ok", append(values, &m.omegaK)
	}
	fmt.Println("@params", names)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if _, err := fmt.Sscan(lines.Text(), values...); err != nil {
			fmt.Printf("@error expected %s: %v\n", names, err)
			continue
		}
		fmt.Println("@lnL", logLike(surveys, m))
	}
}
