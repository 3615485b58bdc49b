"""Compiled kernels: arrays in, arrays out; no pandas and no names."""

from .runtime.widths import use_widest

VECTOR_WIDTH = use_widest(__name__)
