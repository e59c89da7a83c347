"""The figures. Each function takes plain tables or arrays, and returns a matplotlib Figure."""
