"""Helpers for arrays, names, threads and wording, which every layer may use.

Each module is imported by its own name, so that only ``frames`` brings pandas with it.
"""
