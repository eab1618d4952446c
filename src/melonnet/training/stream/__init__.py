"""Training on a file that is larger than memory.

The file is read once, into a spool of typed blocks (`survey`). Each fit then measures the columns
(`census`), encodes the rows and deals them into shuffled buckets on disk (`buckets`).
"""
