"""Tests of one variant."""
