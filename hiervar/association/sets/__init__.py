"""Tests of a set of variants."""
