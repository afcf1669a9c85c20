"""What the exercises share: `Exercise` itself, cases, tolerances, and families of mistakes."""
