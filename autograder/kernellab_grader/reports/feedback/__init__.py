"""What a student gets back. Its page is one self-contained file, with no script in it."""
