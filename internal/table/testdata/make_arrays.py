"""Writes the .npy files that the tests read. Run it in this folder."""

import numpy as np

values = np.arange(-6, 18).reshape(2, 3, 4)
for name, dtype in {"f2": "<f2", "f4": ">f4", "i1": "i1", "i8": "<i8"}.items():
    np.save(name, values.astype(dtype))
np.save("fortran", np.asfortranarray(values, float))
np.save("records", np.array([(1.5, 200, "é"), (-2, 3, "two")], [("Ω", "f8"), ("it's", "u1"), ("kind", "U4")]))
np.save("complex", np.array([1j]))
