"""What people read and platforms take: feedback, grades.csv, the class report, explanations and uploads."""
