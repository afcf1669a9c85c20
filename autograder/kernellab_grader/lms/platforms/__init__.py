"""One module for each platform. `lms.platform` says what it must define."""
