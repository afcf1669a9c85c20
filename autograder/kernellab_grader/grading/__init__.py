"""The coordinator: takes in a class's work, runs the judge's jobs, and alone writes the gradebook."""
