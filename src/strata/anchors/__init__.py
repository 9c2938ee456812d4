"""Where records attach to files, and whether those files still agree."""
