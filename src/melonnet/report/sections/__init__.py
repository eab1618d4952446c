"""The parts of a report: each turns measurements into sentences, figures and tables."""
