"""The distance between two convex bodies.

distance.py       the entry points `distance` and `distance_steps`, which select a problem class
methods.py        the registry of reference methods
drivers.py        the two drivers: one for reference methods, one for the compiled solvers
euclidean.py      the problem for bodies with coordinates
feature_space.py  the problem for point sets in a kernel's feature space
out_of_core.py    the problem for bodies that contain a Dask array or a memory map
critical_mu.py    `critical_mu`, the smallest mu at which two reduced hulls intersect
equilibration.py  the scaling of columns that `critical_mu` applies before it solves
"""
