"""Helpers for arrays, names, threads and wording, which every layer may use."""
