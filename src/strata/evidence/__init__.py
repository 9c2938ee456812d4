"""Running commands, reading their reports, running them again, consent and signing."""
