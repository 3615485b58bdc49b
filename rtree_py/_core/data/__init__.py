"""The table as the kernels read it: in place, sorted, binned or sampled."""
