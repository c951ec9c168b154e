"""Compiled loops of the zero-sum solver. Nothing here checks its input or its bounds.

A *slot* is one coefficient: a feature and a class. All families but the multinomial have one class.
"""
