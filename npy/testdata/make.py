"""Writes the files in this folder with NumPy, as an independent answer."""

import numpy as np
from numpy.lib import format


def save(name, array, version=None):
    with open(name + ".npy", "wb") as f:
        format.write_array(f, array, version)


grid = np.arange(35, dtype="<f4").reshape(7, 5)
save("grid", grid)
save("grid-v2", grid, (2, 0))
save("grid-v3", grid, (3, 0))
save("grid-fortran", np.asfortranarray(grid))
save("grid-fortran-big-f8", np.asfortranarray(grid.astype(">f8")))
save("grid-big-f4", grid.astype(">f4"))
save("grid-big-i2", grid.astype(">i2"))
for code in "f2", "f8", "i8", "u1":
    save("grid-" + code, grid.astype(code))

cube = np.arange(4 * 3 * 5, dtype="<i4").reshape(4, 3, 5) - 30
save("cube", cube)
save("cube-fortran", np.asfortranarray(cube))
save("bools", np.arange(7) % 3 == 0)
save("complex", (np.arange(7) * (1 - 2j)).astype("<c16"))
save("complex-big-c8", (np.arange(7) * (1 - 2j)).astype(">c8"))
save("empty", np.zeros((0, 5), "<f4"))


def particles(dtype, names):
    a = np.zeros(6, dtype)
    live, position, tag = names
    a[live] = np.arange(6) % 2 == 1
    a[position] = np.arange(18).reshape(6, 3) / 2
    a[tag][a[tag].dtype.names[0]] = -np.arange(6)
    return a


save("particles", particles([("Live", "?"), ("Pos", "<f8", (3,)), ("Tag", [("ID", "<i2")])], ["Live", "Pos", "Tag"]))
other = [("name", "U3"), ("tag", [("id", ">i8")]), ("live", "?"), (("Position", "pos"), ">f4", (3,)), ("born", "M8[s]")]
save("particles-other", particles(np.dtype(other, align=True), ["live", "pos", "tag"]))
save("greek", np.array([(1.5,), (2.5,)], [("Ω", "<f4")]), (3, 0))

save("objects", np.array([1, "two"], object))
save("text", np.array(["1", "2"]))
np.savez("archive", grid=grid)
