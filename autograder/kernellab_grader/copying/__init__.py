"""Finding work that is unusually alike. It reads what was graded, and nothing here bears on a grade or on feedback."""
