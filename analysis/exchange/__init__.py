"""Whole data sets in and out: files to analyse, imports and exports."""
