"""Marking by question: the page that shows every answer to one question, and the ways by which its edits come back."""
