// Desi-bao is the likelihood of flat ΛCDM given the DESI DR2 baryon acoustic
// oscillation measurements (DESI Collaboration 2025, arXiv:2503.14738).
// It reads "omega_m hrd" from each line and answers with "@lnL VALUE".
package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
)

const speedOfLight = 299792.458 // km/s

// The nearest galaxies give only the volume-averaged distance, DV/rd.
const nearZ, nearDV, nearError = 0.295, 7.942, 0.076

// The rest give the transverse distance DM/rd and the radial one DH/rd, with
// correlated errors. Redshifts are independent of each other.
var measurements = []struct{ z, dm, dmError, dh, dhError, correlation float64 }{
	{0.510, 13.588, 0.168, 21.863, 0.429, -0.452},
	{0.706, 17.351, 0.180, 19.455, 0.334, -0.395},
	{0.934, 21.576, 0.162, 17.641, 0.201, -0.347},
	{1.321, 27.601, 0.325, 14.176, 0.225, -0.398},
	{1.484, 30.512, 0.764, 12.817, 0.518, -0.494},
	{2.330, 38.989, 0.532, 8.632, 0.101, -0.431},
}

// distances returns DM/rd and DH/rd at redshift z, ignoring radiation.
func distances(z, omegaM, hrd float64) (dm, dh float64) {
	radial := func(z float64) float64 {
		return speedOfLight / (100 * hrd * math.Sqrt(omegaM*(1+z)*(1+z)*(1+z)+1-omegaM))
	}
	// Simpson's rule.
	const panels = 64
	step := z / panels
	for i := range panels {
		start := float64(i) * step
		dm += step / 6 * (radial(start) + 4*radial(start+step/2) + radial(start+step))
	}
	return dm, radial(z)
}

// logLike is -χ²/2.
func logLike(omegaM, hrd float64) float64 {
	dm, dh := distances(nearZ, omegaM, hrd)
	pull := (math.Cbrt(nearZ*dm*dm*dh) - nearDV) / nearError
	chi2 := pull * pull
	for _, m := range measurements {
		dm, dh := distances(m.z, omegaM, hrd)
		x, y, r := (dm-m.dm)/m.dmError, (dh-m.dh)/m.dhError, m.correlation
		chi2 += (x*x - 2*r*x*y + y*y) / (1 - r*r)
	}
	return -chi2 / 2
}

func main() {
	fmt.Println("@params omega_m hrd")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var omegaM, hrd float64
		if _, err := fmt.Sscan(lines.Text(), &omegaM, &hrd); err != nil {
			fmt.Println("@error expected omega_m and hrd:", err)
			continue
		}
		fmt.Println("@lnL", logLike(omegaM, hrd))
	}
}
