"""The report's sections. Each is a function of a `View`, and empty with nothing to show."""
