"""From files to runs: finding them, leaving out copies, and the restart rule."""
