"""What a course remembers: people, attempts, the policy, and nbgrader's gradebook."""
