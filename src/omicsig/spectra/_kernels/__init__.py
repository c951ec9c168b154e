"""Compiled loops. Callers allocate every array and check every size: nothing here is bounds-checked.

Inner loops run over slices from index 0, which is the form that the compiler turns into vector instructions.
"""
