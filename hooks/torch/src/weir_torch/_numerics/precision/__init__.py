"""Recomputes sampled operators in float64 on the CPU, for `weir run --check-precision`.

It only measures: each result's error, the magnitude to which round-off is proportional there, and
the length of the sums behind it. The sanitizer turns those into a bound and a verdict.
"""
