"""From masters to what is handed out: `init`, `new`, `release` and its proof, `bundle` and `gradescope`."""
