/* Flat ΛCDM given the DESI DR2 baryon acoustic oscillations (arXiv:2503.14738). */
#include <math.h>

#include "nestling.h"

/* DM/rd and DH/rd, with correlated errors. */
static const struct {
    double z, dm, dm_error, dh, dh_error, correlation;
} measured[] = {
    {0.510, 13.588, 0.168, 21.863, 0.429, -0.452}, {0.706, 17.351, 0.180, 19.455, 0.334, -0.395},
    {0.934, 21.576, 0.162, 17.641, 0.201, -0.347}, {1.321, 27.601, 0.325, 14.176, 0.225, -0.398},
    {1.484, 30.512, 0.764, 12.817, 0.518, -0.494}, {2.330, 38.989, 0.532, 8.632, 0.101, -0.431},
};

static double radial(double z, double omega_m, double hrd) {
    return 2997.92458 / hrd / sqrt(omega_m * (1 + z) * (1 + z) * (1 + z) + 1 - omega_m);
}

/* Simpson's rule. */
static double transverse(double z, double omega_m, double hrd) {
    const int steps = 128;
    double sum = radial(0, omega_m, hrd) + radial(z, omega_m, hrd);
    for (int i = 1; i < steps; i++) sum += (i % 2 ? 4 : 2) * radial(z * i / steps, omega_m, hrd);
    return sum * z / (3 * steps);
}

static double log_like(const double *x, nestling_call *call) {
    double omega_m = x[0], hrd = x[1];
    if (hrd <= 0) return nestling_fail(call, "hrd is %g, and has to be positive", hrd);

    /* The nearest galaxies give only the volume-averaged distance. */
    double z = 0.295, dm = transverse(z, omega_m, hrd);
    double chi2 = pow((cbrt(z * dm * dm * radial(z, omega_m, hrd)) - 7.942) / 0.076, 2);
    for (size_t i = 0; i < sizeof measured / sizeof *measured; i++) {
        double a = (transverse(measured[i].z, omega_m, hrd) - measured[i].dm) / measured[i].dm_error;
        double b = (radial(measured[i].z, omega_m, hrd) - measured[i].dh) / measured[i].dh_error;
        double r = measured[i].correlation;
        chi2 += (a * a - 2 * r * a * b + b * b) / (1 - r * r);
    }
    return -chi2 / 2;
}

int main(void) {
    nestling_worker worker = {.log_like = log_like, .params = "omega_m hrd"};
    return nestling_serve(&worker);
}
