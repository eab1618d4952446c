"""Temporary alias."""

from melonnet.tables.raw import RawTable

Grid = RawTable
