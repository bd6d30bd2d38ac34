# Flat ΛCDM given the DESI DR2 baryon acoustic oscillations (arXiv:2503.14738).

# z, DM/rd and its error, DH/rd and its error, and their correlation.
const MEASURED = [
    (0.510, 13.588, 0.168, 21.863, 0.429, -0.452),
    (0.706, 17.351, 0.180, 19.455, 0.334, -0.395),
    (0.934, 21.576, 0.162, 17.641, 0.201, -0.347),
    (1.321, 27.601, 0.325, 14.176, 0.225, -0.398),
    (1.484, 30.512, 0.764, 12.817, 0.518, -0.494),
    (2.330, 38.989, 0.532, 8.632, 0.101, -0.431),
]

function log_like((Ωm, hrd))
    radial(z) = 2997.92458 / hrd / sqrt(Ωm * (1 + z)^3 + 1 - Ωm)
    # Simpson's rule.
    transverse(z) = z / 384 * (radial(0) + radial(z) + sum(i -> (isodd(i) ? 4 : 2) * radial(z * i / 128), 1:127))

    # The nearest galaxies give only the volume-averaged distance.
    near = 0.295
    χ² = ((cbrt(near * transverse(near)^2 * radial(near)) - 7.942) / 0.076)^2
    for (z, dm, σm, dh, σh, r) in MEASURED
        a, b = (transverse(z) - dm) / σm, (radial(z) - dh) / σh
        χ² += (a^2 - 2r * a * b + b^2) / (1 - r^2)
    end
    return -χ² / 2
end
