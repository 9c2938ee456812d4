"""Reading other formats into drafts of records."""
