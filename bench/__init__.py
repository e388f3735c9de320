"""The project's benchmark: ./dev bench --help."""
