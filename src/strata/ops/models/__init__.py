"""What asks a model: judging, condensing and drafting. No read does."""
